"""Find credentials in text and replace them with `[redacted: KIND]`.

Every regex here must stay linear: an unbounded run is possessive, and either cannot contain the start of another
attempt or is consumed by the match.
"""

import re
from typing import NamedTuple


class SecretPattern(NamedTuple):
    kind: str
    regex: re.Pattern[str]  # Its group `secret` is what gets replaced.


_MARK_START = "[redacted:"
# Not \b, so that `_` separates words and a literal \n may come first.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_CHINESE = r"\u3000-\u30ff\u3400-\u9fff\uff00-\uffef“”‘’"

_PASSWORD_NAME = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pass)|密码|密碼|口令"
_NAME = (
    rf"(?:{_PASSWORD_NAME}|secret(?:[_-]?key[_-]?base)?|token|credentials?|密钥|秘钥|密鑰|令牌"
    r"|(?:api|access|secret|private|auth|signing|encryption|master|license|account|app|client)[_ -]?key)"
)
_QUOTE = r"""\\?["'`]|[“‘「]"""
_QUOTED_VALUE = r"(?:(?!(?P=quote))(?:\\.|[^\n”’」])){1,512}+(?=(?P=quote)|[”’」])"
# `,`, `;` and `&` can be part of a password, so they end it only where another field starts.
_BARE_VALUE = rf"""(?:(?!\[redacted:|\\[nr"]|[,;&][\w-]{{1,40}}[=:])[^\s"'`{_CHINESE}])++"""
_VALUE = rf"(?:(?P<quote>{_QUOTE})(?={_QUOTED_VALUE})|{_QUOTE})?"
_VALUE += rf"(?P<secret>(?(quote){_QUOTED_VALUE}|{_BARE_VALUE}))"

_LINE_BREAK = r"(?:\s|\\{1,2}[nr])"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_WHOLE_KEY = rf"(?:[^-]|-(?!---))*+-{{4,5}} ?END {_KEY_LABEL}"
# With no END line, take only what looks like key material, and leave the prose after it.
_CUT_OFF_KEY = (
    rf"(?:{_LINE_BREAK}*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}})*+"
    rf"(?:{_LINE_BREAK}*+(?:[A-Za-z0-9+/=]{{16,}}+|(?=[a-z]*+[A-Z0-9][a-z]*+[A-Z0-9=])[A-Za-z0-9+/=]{{4,}}+))++"
)


def _pattern(kind: str, regex: str) -> SecretPattern:
    # ASCII, so that Chinese characters do not count as part of a word.
    return SecretPattern(kind, re.compile(regex, re.ASCII))


def _token(kind: str, prefix: str, body: str) -> SecretPattern:
    return _pattern(kind, rf"(?={prefix}){_START}(?P<secret>{prefix}(?P<body>{body}))")


# Specific shapes come first, so that a secret gets its most telling kind.
PATTERNS: tuple[SecretPattern, ...] = (
    _pattern("private_key", rf"(?P<secret>-{{4,5}} ?BEGIN {_KEY_LABEL}(?:{_WHOLE_KEY}|{_CUT_OFF_KEY}))"),
    _token("aws_access_key", "A[KS]IA", r"[A-Z0-9]{12,}+"),
    _token("github_token", "(?:gh[pousr]|github_pat)_", r"\w{12,}+"),
    _token("gitlab_token", "gl(?:pat|dt|rt|ptt|cbt)-", r"[\w-]{10,}+(?:\.\w{2}\.\w{9}\b)?"),
    _token("slack_token", r"(?:xox[abcdeprs]|xapp)-", r"[\w-]{8,}+"),
    _pattern("slack_webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/-]{12,}+)"),
    _token("stripe_key", "(?:[sr]k_(?:live|test)|whsec)_", r"\w{8,}+"),
    _token("anthropic_key", "sk-ant-", r"[\w-]{10,}+"),
    _token("openai_key", "sk-", r"[\w-]{16,}+"),
    _token("google_key", r"(?:AIza|GOCSPX-|ya29\.)", r"[\w-]{16,}+(?:\.[\w-]{16,}+)*+"),
    _token("hugging_face_token", "hf_", r"[A-Za-z0-9]{16,}+"),
    _token("npm_token", "npm_", r"[A-Za-z0-9]{16,}+"),
    _token("pypi_token", "pypi-", r"[\w-]{20,}+"),
    _token("sendgrid_key", r"SG\.", r"[\w-]{8,}+\.[\w-]{8,}+"),
    _pattern(
        "jwt", r"(?P<secret>eyJ(?:(?<![\w-]...)|(?<=\\n...))[\w-]{5,}+\.[\w-]{2,}+\.(?:[\w-]++(?:\.[\w-]{8,}+)*+)?)"
    ),
    _pattern("azure_storage_key", r"(?i:AccountKey|SharedAccessKey)=(?P<secret>[A-Za-z0-9+/]{16,}+=*+)"),
    _pattern(
        "aws_secret_key",
        r"""(?i:secret[_ -]?access[_ -]?key|aws[_ -]?secret(?:[_ -]?key)?)(?:[ \t"':=：是为]|is\b){1,8}"""
        r"(?P<secret>(?P<body>[A-Za-z0-9+/]{30,}+=*+))",
    ),
    _pattern(
        "authorization",
        r"""(?i)authorization\\?["']?]?[ \t]{0,8}[:=：][ \t]{0,8}\\?["']?(?:(?P<scheme>bearer|basic|token)[ \t]++)?"""
        r"(?P<secret>[\w.~+/-]{5,}[\w~+/-]=*+)(?![\w(\[])",
    ),
    _pattern("bearer_token", rf"(?i)(?=bearer){_START}bearer[ \t]++(?P<secret>[\w.~+/-]{{7,}}[\w~+/-]=*+)"),
    _pattern("basic_auth", r"\bBasic (?P<secret>(?P<body>[A-Za-z0-9+/]{10,}+={1,2}))"),
    _pattern(
        "url_password",
        rf"""://[^\s:/?#\[\]"'{_CHINESE}]*+:(?!\d{{1,5}}[?#,{_CHINESE}])(?P<secret>[^\s/"{_CHINESE}]+)@(?=[\w\[$<{{/])""",
    ),
    # A password with a slash in it. Digits before the slash are a port.
    _pattern("url_password", r"://[\w.-]{1,64}:(?!\d++/)(?P<secret>[^\s/@]{1,64}+/[^\s@]{1,64}+)@(?=\w)"),
    _pattern("url_token", r"://(?P<secret>(?P<body>[A-Za-z0-9]{20,}+))@(?=\w)"),
    _pattern(
        "command_password",
        rf"""\bcurl [^\n]{{0,200}}?(?<= )(?:-u|--user) ["']?[\w.@-]{{1,64}}:(?P<secret>[^\s"'{_CHINESE}]++)""",
    ),
    _pattern(
        "command_password",
        rf"""\b(?:mysql|mariadb)\w{{0,8}} [^\n]{{0,200}}?(?<= )-p["']?(?P<secret>[^\s"'{_CHINESE}]{{4,}}+)""",
    ),
    _pattern(
        "url_token",
        r"(?i)[?&#](?:[\w-]{0,30}(?:token|secret|password|signature|api[_-]?key)|key|sig|auth|pwd)="
        r"(?P<secret>[\w.~%+/=!*-]{5,}[\w~%+/=-])",
    ),
    _pattern(
        "credential",
        rf"""(?i)(?P<name>{_NAME})(?:_(?:\d{{1,3}}|prod|dev|staging|value))?(?:\\?["']]?|\*\*|`)?"""
        rf"(?P<assign>[ \t]{{0,40}}(?::=|=>|=(?!=)|:(?!:)|：)(?:\*\*(?= ))?[ \t]{{0,40}}){_VALUE}",
    ),
    _pattern("credential", rf"(?i)--(?:[a-z]{{1,20}}-){{0,3}}(?P<name>{_NAME})[ \t]++(?!-){_VALUE}"),
    _pattern(
        "credential",
        rf"(?i)(?P<name>{_NAME})(?:(?: (?:for|of|to|on)(?: [\w.@'-]{{1,40}}){{1,5}}?)?"
        r" (?:is now|is set to|is|was|(?:changed|set|reset) to)(?::[ \t]*+|[ \t]++)"
        rf"| ?(?:就是|是|(?:设置|修改|改|设)?[为為成])[:：]? ?){_VALUE}",
    ),
    _pattern(
        "credential", rf"(?i)(?:set|changed?|updated?|rotated?) (?:[\w-]{{1,30}} ){{0,3}}(?P<name>{_NAME}) to {_VALUE}"
    ),
)

# Every match of every pattern contains one of these, in lower case. Most sentences contain none.
_HINTS = (
    *("key", "token", "secret", "pass", "pwd", "credential", "auth", "bearer", "basic ", "://", "sig=", "signature="),
    *("akia", "asia", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glptt-"),
    *("glcbt-", "xox", "xapp-", "hooks.slack", "sk-", "k_live_", "k_test_", "whsec_", "aiza", "gocspx-", "ya29."),
    *("curl ", "mysql", "mariadb", "hf_", "npm_", "pypi-", "sg.", "eyj", "密", "秘钥", "口令", "令牌"),
)

_CREDENTIAL_KEY = re.compile(rf"(?:{_NAME}|authorization|cookie|bearer|jwt|(?<![a-z])auth)s?$")
_PASSWORD_KEY = re.compile(rf"(?:{_PASSWORD_NAME})s?$")
_CURSOR_KEY = re.compile(r"(?:page|next|continuation|max|min|input|output|total|eos|bos|pad|stop)_?tokens?$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token) +")
_PLACEHOLDER = re.compile(
    r"""
      \$[{(] | \$[A-Z_][A-Z_0-9]*+$ | \$[a-z_]++$ | \$env: | <(?!\d) | [{\[] | %[\w(]*+[%)] | \#\{  # filled in later
    | (?:[\w-]{0,12}?(?:\*{3,}+|\.{3,}+|…|•++)\w{0,4}|[xX-]++)$                           # masked
    | (?i:(?:your|my|insert|replace|example|dummy|some)[_ -][a-z_ -]++|[a-z_-]{1,40}[_-]here)$
    | (?:~|\.{1,2})/ | /(?:Users|[a-z._-]++)(?:/|$) | [a-z]{2,12}:// | arn: | vault:                 # where it is kept
    """,
    re.VERBOSE,
)
_CODE = re.compile(
    r"""
      [A-Za-z_][A-Za-z_.:]*+(?:\d{1,3}[a-z_.]*+)?(?:\((?!\d)|\[)(?:$|[^)\]]*+[)\]](?:$|\.)|[a-z_.]++$)  # a call
    | [A-Za-z_]++(?:\.[A-Za-z_]++)++$  # an attribute
    | [A-Z]++\d?(?:_[A-Z]++\d?)++$  # a variable's name
    """,
    re.VERBOSE,
)
_TECHNICAL_TERM = re.compile(
    r"(?i)(?:(?:argon|base|sha|md|aes|rsa|[hre]s|ed|utf|oauth|pbkdf|uuid|int|uint|x)-?v?\d{1,5}(?:id)?"
    r"|\d{1,4}\+?-?(?:bits?|bytes?|chars?|characters?|digits?|days?|hours?|minutes?)|1password|\d{4}-\d\d-\d\d)"
    r"(?:-[a-z]++)*+$"
)
_PLAIN_WORDS = re.compile(r"[*_(]*+[A-Za-z][a-z]*+(?:[-_/.,’–—:]++[A-Za-z][a-z]*+|[A-Z][a-z]{2,}+)*+[*_]*+$")
_NOT_A_VALUE = re.compile(
    r"(?i)(?:none|null|nil|true|false|undefined|empty|unset|unknown|required|optional|string|bytes|boolean|number"
    r"|redacted|hidden|masked|todo|change[_-]?me|placeholder|example|expired|invalid|valid|missing|incorrect"
    r"|wrong|rotated|revoked|hashed|encrypted|enabled|disabled|vault|keychain|bcrypt|include|omit|same-origin|write"
    r"|read|bearer|basic|secret(?:str)?|pass|pwd|(?:\w{1,20}_)?(?:password|token)|\w{1,20}_(?:secret|key))$"
)


def redact(text: str) -> tuple[str, list[str]]:
    """Return the text with each secret replaced by a mark, and the kinds found, without repeats."""
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return text, []
    kinds: dict[str, None] = {}
    # A mark can expose a secret that was glued to the one it replaced, so go on until nothing changes.
    while True:
        before = text
        for pattern in PATTERNS:
            replaced = _replace(pattern, text)
            if replaced != text:
                kinds[pattern.kind] = None
                text = replaced
        if text == before:
            return text, list(kinds)


def is_secret_value(key: str, value: str) -> bool:
    """Tell whether a metadata key names a credential and its value looks like a real one."""
    name = _CAMEL_HUMP.sub("_", key.strip()).lower()
    if not _CREDENTIAL_KEY.search(name) or _CURSOR_KEY.search(name):
        return False
    value = _SCHEME.sub("", value.strip())
    if _is_placeholder(value) or _CODE.match(value):
        return False
    if _PASSWORD_KEY.search(name):
        return len(value) >= 4
    return _looks_random(value) or (len(value) >= 8 and value.isascii() and " " not in value)


def _replace(pattern: SecretPattern, text: str) -> str:
    pieces: list[str] = []
    copied = position = 0
    while match := pattern.regex.search(text, position):
        start = match.start("secret")
        if secret := _secret_in(pattern.kind, match):
            pieces += text[copied:start], f"{_MARK_START} {pattern.kind}]"
            copied = position = start + len(secret)
        else:
            # Harmless quoted text can still hold an assignment of its own.
            position = start if match.groupdict().get("quote") else match.end()
    return "".join(pieces) + text[copied:]


def _secret_in(kind: str, match: re.Match[str]) -> str:
    """Return the secret that a match holds, or "" for a false alarm."""
    groups = match.groupdict()
    value = match["secret"]
    if value.startswith(_MARK_START):
        return ""
    if kind == "credential":
        if not groups["quote"]:
            value = value.rstrip(".,;:?)]}")
        is_secret = _is_credential(match, value)
    elif "body" in groups:
        body = match["body"]
        # Only these prefixes also start ordinary names.
        is_name = kind in ("openai_key", "pypi_token") and _is_lower_case_name(body)
        is_secret = not is_name and not _is_placeholder(body)
    elif kind in ("url_password", "command_password"):
        is_secret = not _is_placeholder(value) or value.lower() in ("password", "secret", "pass")
    elif kind in ("authorization", "bearer_token", "url_token"):
        is_long_word = len(value) >= 20 and value.isalpha()
        is_secret = not _is_placeholder(value) and not _CODE.match(value) and (_looks_random(value) or is_long_word)
        if groups.get("scheme"):
            is_secret = len(value) >= 8 and not _is_placeholder(value) and value.lower() != "authentication"
    else:
        is_secret = True
    return value if is_secret else ""


def _is_credential(match: re.Match[str], value: str) -> bool:
    """Judge the value given to a credential-like name: the more it reads like prose, the odder it must look."""
    name = match["name"]
    if _is_placeholder(value) or _CODE.match(match["secret"]) or _CODE.match(value):
        return False
    if _CURSOR_KEY.search(match.string[max(0, match.start() - 13) : match.end("name")].lower()):
        return False
    is_password = bool(_PASSWORD_KEY.search(name.lower())) and name.lower() != "pass"
    is_setting = name.isupper() and match.groupdict().get("assign") == "="
    if is_password or is_setting:
        if len(value) < 4:
            return False
        return _looks_random(value) or value.isdigit() or bool(match["quote"]) or _is_bare_setting(match)
    if len(value) < 6 or (len(value) < 10 and not any(map(str.isalpha, value))):
        return False
    if _looks_random(value):
        return True
    is_one_word = value.isascii() and " " not in value
    if match["quote"]:
        return is_one_word and len(value) >= 8 and "assign" in match.groupdict()
    return is_one_word and len(value) >= 16 and (value.isalpha() or _is_bare_setting(match))


def _is_bare_setting(match: re.Match[str]) -> bool:
    """Tell `password=word` and a YAML line from a sentence such as "Password: ask the team"."""
    assign = match.groupdict().get("assign")
    if assign is None:
        return False
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    return assign == "=" or (ends_line and match["secret"][-1].isalnum())


def _is_placeholder(value: str) -> bool:
    return _MARK_START in value or any(regex.match(value) for regex in (_PLACEHOLDER, _NOT_A_VALUE, _TECHNICAL_TERM))


def _is_lower_case_name(value: str) -> bool:
    """Recognise what follows the prefix in a name such as sk-learn-compatible-v2."""
    words = re.split("[-_]", value)
    return len(words) > 1 and all(re.fullmatch(r"[a-z]{0,15}|[a-z]{0,10}\d{1,4}", word) for word in words)


def _looks_random(value: str) -> bool:
    value = value.rstrip("!")
    if len(value) < 6 or " " in value or not value.isascii() or (value.isalpha() and value.isupper()):
        return False
    return not _PLAIN_WORDS.match(value)
