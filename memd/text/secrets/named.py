"""Secrets that are given to a name such as `password`: in settings, code, flags and sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memd.text.secrets.marks import Secret
from memd.text.secrets.shapes import (
    CHINESE,
    UUID,
    is_code,
    is_harmless,
    is_hex,
    is_plain_words,
    is_public,
    is_random,
    is_surely_password,
    meets_password_rules,
)

# All three are in lower case.
PASSWORD_NAME = (
    r"pass(?:wor[dt]|wd|phrase|code)|pass(?<!bypass)(?<!compass)(?<!lastpass)(?<!lowpass)(?<!highpass)"
    r"(?<!bandpass)(?![a-z])|pwd|pw(?<![a-z]pw)(?![a-z])"
    r"|psk(?![a-z])|(?:bind|root)pw|p/w|masterauth|密码|密碼|口令|パスワード|비밀번호"
    r"|пароль|contraseña|mot de passe|senha"
)
TOKEN_NAME = (
    r"secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|creds|密钥|秘钥|密鑰|金鑰|私钥|令牌|凭证|授权码"
    r"|(?:api|access|private|auth|signing|encryption|master|license|account|app|client|admin|subscription)[_ -]?key"
)
_WEAK_NAME = r"key|auth|cookie|sk(?<![a-z]sk)|pin(?<![a-z]pin)"
_NAME = re.compile(rf"{PASSWORD_NAME}|{TOKEN_NAME}|{_WEAK_NAME}")
_IS_PASSWORD = re.compile(PASSWORD_NAME)
_IS_WEAK = re.compile(_WEAK_NAME)
# Before a key or a token, these make it no credential.
NOT_SECRET = (
    r"page|next|continuation|pagination|cursor|sync|max|min|input|output|total|eos|bos|pad|stop|colou?r|design"
    r"|cache|primary|foreign|partition|sort|row|object|s3|idempotency|dedup(?:lication)?|public|pub|publishable|site"
    r"|gpg|pgp|host|kms|routing|lookup|issue|project|lock|fencing|cancell?ation|redis|correlation|message"
    r"|record|entity|shard|unique|flag|request|sequence|hash|recv|publickey|公钥|主键|缓存|幂等|分页"
)
_QUALIFIED = re.compile(rf"(?<![a-z])(?:{NOT_SECRET})[_ -]?$")
# A mark, or an ARN.
_IN_A_NAME = re.compile(r"(?:\[redacted: \w*|:(?:\d{12}|\*):)$")

_OPENING = r"""\\?["'`]|[“‘「]"""
_QUOTED = r"(?:(?!(?P=quote))(?:\\.|[^\n”’」])){1,512}+(?=(?P=quote)|[”’」])"
# `,`, `;` and `&` can be part of a password, so they end it only where another field starts.
_BARE = rf"""(?:(?!\[redacted:|\\[nr"]|</|\)(?:\.[a-z_]{{3}}|\[)|[,;&][\w -]{{1,40}}[=:])[^\s"'`{CHINESE}])++"""
_VALUE = re.compile(
    r"""(?:(?:[A-Z]\w{2,20}(?:::new|::from)?\(|[bruN@])(?=["']))?(?:\*\*(?=[^\s*]{1,100}\*\*))?"""
    rf"(?:(?P<quote>{_OPENING})(?={_QUOTED})|{_OPENING})?(?P<value>(?(quote){_QUOTED}|{_BARE}))",
    re.ASCII,
)

# What joins a name to its value, in lower case.
_NAME_END = r"""(?:[_.-]?(?:\d{1,3}|prod|production|dev|staging|test|value|new|old|plain))?(?:\\?["']\]?|\*\*|`)?"""
_TYPE = r"(?:\??:[\w&' \[\]<>|.]{1,30}?|[ ]string|\[\])"
_LINK = re.compile(
    rf"""{_NAME_END}(?:
      (?P<setting>
          {_TYPE}[ ]?=[ ](?=[bru]?["'`]) | [ \t]{{0,40}}(?:[:?]?=(?![=>])|:-)[ \t]{{0,40}}
        | [ ]?(?:=>|===?|!==?|\)?[ ]?(?:\|\||\?\?|or))[ ]?(?=["'])       # compared with a string, or defaulting to one
        | (?:(?<=["']),[ ]?|(?:\.equals|\)\.(?:fill|type|send_?keys))?\()
          (?=["'][^\n"']{{1,100}}+["']\))                               # the last argument of a call
        | </key>\s{{0,40}}<string>
        | >(?=[^\s<]{{1,200}}</)                                          # an element
        | [\s,{{]{{1,40}}["']?(?:value|default)["']?[ ]{{0,20}}[:=][ ]?    # a name and its value, as two fields
      )
    | (?P<label>[ \t]{{0,40}}(?::(?!:)|：)(?:\*\*)?[ \t]{{0,40}})
    | (?P<said>
          (?:[ ](?:for|of|to|on|in|at)(?:[ ][\w.@'/-]{{1,40}}){{1,6}}?)?
          (?:(?:[ ](?:is|was|are|remains|stays)|['’]s)(?:[ ](?:now|still|just|currently|set[ ]to))?
            |(?:[ ](?:is|was|has[ ]been|got))?[ ](?:changed|set|reset|rotated|updated)[ ]to
            |[ ](?:should|will|must)[ ]be|[ ]?(?:[-=]>|→)|[ ][-–—|]|(?<![ ])(?=:\s)|[ ]to)(?::\s{{0,8}}|[ ]{{1,40}})
        | [ ]?(?:[已都还也就]|现在|已经|统一|默认|暂时|先){{0,3}}
          (?:是|(?:设置|修改|重置|更新|改|设|换)?了?[为為成]|改了|用|は)[:：，]?[ ]?
      )
    | (?P<beside>[ \t]{{1,40}}|(?<=[{CHINESE}]))
    )""",
    re.VERBOSE,
)

_IS_FLAG = re.compile(r"(?<![\w-])--?[\w-]*$")
_ENDS_IN_A_NAME = re.compile(r"[\w-]\Z", re.ASCII)
_LINE_END = re.compile(r"[ \t]{0,40}(?:[\r\n#]|\\n|$)")
_SENTENCE_WORD = re.compile(
    r"(?i)(?<![a-z])(?:a|an|the|is|are|be|not|no|to|of|in|on|at|by|for|from|and|or|with|as|per|your|you|it|too|must|see"
    r"|ask|same|only|enter|use|time|pass(?:word|phrase)?|secrets?|tokens?|keys?|prod|db|characters|long"
    r"|[a-z]{3,}ed)(?![a-z])"
)
_JOINED_WORDS = re.compile(r"[A-Za-z]{2,}+(?:[-_.][A-Za-z]{2,}+){2,}+|(?:[A-Z][a-z]{2,}+){3,}+|[a-z]{16,}+")
_SPACED_WORDS = re.compile(rf"[a-z]{{3,12}}(?: [a-z]{{3,12}}){{3,7}}(?=[.,;\n{CHINESE}]|$)")
_NUMBERED_NAME = re.compile(r"[$@<|#-]*+(?:(?:[A-Za-z]++\d{0,3}|\d{1,4}[a-z]{0,3})(?:[_.:/-]++|[|>]*+$)){2,}+")
_CLASS_NAME = re.compile(r"[\w.]{0,60}(?:Key|Token|Secret|Credential|Config|Provider)s?(?:\(.*)?")
# Before "password", these make it the name of a button or a message.
_OF_A_FORM = re.compile(r"(?:forgot|confirm|show|hide|reset|change|invalid|wrong|enter)[_ -]?$")
_OF_A_COMPILER = re.compile(r"(?:first|second|third|last|next|final|render|compiler|single)[_ -]?$")
# A bare "secret" is often the name of one, as in Kubernetes. These are not.
_SURELY_SECRET = re.compile(
    r"(?:(?:api|app|client|jwt|shared|webhook|signing|session|cookie)[_ -]?secret|(?:api|secret|encryption)[_ -]?key)$"
)
_NAMED_HASH = re.compile(rf"(?!{UUID})(?:[a-z][a-z\d]{{0,11}}[:/-]){{1,4}}[\da-f-]{{16,}}+")
_GPG_KEY_ID = re.compile(r"\d{4}[A-Z]/[\dA-F]++|[\dA-F]{16}|[\dA-F]{40}")
_WELL_KNOWN = re.compile(r"(?i)(?:letmein|qwerty[a-z]*|iloveyou|changeit|swordfish|opensesame|asdfgh[a-z]*)!*")

_CREDENTIAL_KEY = re.compile(rf"(?:{PASSWORD_NAME}|{TOKEN_NAME}|authorization|cookie|bearer|jwt|(?<![a-z])auth)s?$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token) +")


class _Given(NamedTuple):
    """A name, and the value that the text gives to it."""

    # The first three are in lower case.
    before: str
    name: str
    link: str
    # The group of `_LINK` that matched.
    how: str | None
    written_name: str
    value: str
    quote: str | None
    ends_line: bool

    @property
    def is_flag(self) -> bool:
        return self.how == "beside" and bool(_IS_FLAG.search(self.before))

    @property
    def is_variable(self) -> bool:
        return self.how == "setting" and self.written_name.isupper()

    @property
    def is_literal(self) -> bool:
        """The place takes a value, and not a word of a sentence or the name of a variable."""
        is_quoted = bool(self.quote) and (self.quote != "`" or self.how == "setting")
        if self.how == "setting":
            # As in ("password", "email").
            is_listed = "," in self.link and self.before.endswith(("'", '"')) and is_plain_words(self.value)
            return (is_quoted or " " not in self.link) and not is_listed
        if self.how == "label":
            return is_quoted or (self.ends_line and self.name != "pass")
        is_argument = self.is_flag and not self.value.isalpha() and not _SENTENCE_WORD.match(self.value)
        return is_quoted or is_argument


def find_named(text: str, lowered: str) -> Iterator[Secret]:
    position = 0
    while name := _NAME.search(lowered, position):
        position = name.end()
        link = _LINK.match(lowered, position)
        if not (link and (found := _VALUE.match(text, link.end()))):
            continue
        start = found.start("value")
        given = _Given(
            before=lowered[max(0, name.start() - 40) : name.start()],
            name=name[0],
            link=link[0],
            how=link.lastgroup,
            written_name=text[name.start() : name.end()],
            value=_value_of(found),
            quote=found["quote"],
            ends_line=found["value"][-1].isalnum() and bool(_LINE_END.match(text, found.end())),
        )
        if length := _length_of_secret(given, found):
            yield Secret(start, start + length, "credential")
            position = start + length
        elif len(found["value"]) > 100 and not given.quote:
            # A short value may be the next name, as in "token: password=...". A long one must not be read again.
            position = found.end()


def is_secret_value(key: str, value: str) -> bool:
    """Tell whether a metadata key names a credential and its value looks like a real one."""
    name = _CAMEL_HUMP.sub("_", key.strip()).lower()[-60:]
    value = _SCHEME.sub("", value.strip())
    found = _CREDENTIAL_KEY.search(name)
    if not found or is_harmless(value):
        return False
    if _IS_PASSWORD.match(found[0]):
        return len(value) >= 4
    if _QUALIFIED.search(name[: found.start()]):
        return False
    return _is_one_word(value) and (len(value) >= 8 or (len(value) >= 6 and not is_plain_words(value)))


def _value_of(found: re.Match[str]) -> str:
    """Without the punctuation of the sentence around it."""
    if found["quote"]:
        return found["value"]
    value = found["value"].rstrip(".,;:?)]}")
    return value.removesuffix("**") if found.string.endswith("**", 0, found.start("value")) else value


def _length_of_secret(given: _Given, found: re.Match[str]) -> int:
    value = given.value
    if len(value) < 3 or value.startswith("--") or _IN_A_NAME.search(given.before):
        return 0
    # The shell's current or last folder, with the next word of a command.
    if given.written_name == "PWD" and given.how == "beside" and given.before.endswith(("$", "$old")):
        return 0
    if is_harmless(value) or (not given.quote and (is_code(found["value"]) or is_harmless(value.lstrip("([")))):
        return 0
    if _IS_PASSWORD.match(given.name):
        if given.how in ("said", "label") and (words := _SPACED_WORDS.match(found.string, found.start("value"))):
            return 0 if _SENTENCE_WORD.search(words[0]) else len(words[0])
        is_secret = _is_password(given)
    elif _QUALIFIED.search(given.before) or (is_public(value) and is_random(value)) or not _is_one_word(value):
        is_secret = False
    elif given.name == "pin":
        is_secret = value.isdigit() and 4 <= len(value) <= 8 and (given.how != "beside" or given.written_name != "pin")
    else:
        is_secret = _is_key(given) if _IS_WEAK.fullmatch(given.name) else _is_token(given)
    return len(value) if is_secret else 0


def _is_password(given: _Given) -> bool:
    """The more the place reads like prose, the odder the value must look."""
    value, before = given.value, given.before
    if _OF_A_FORM.search(before) and is_plain_words(value):
        return False
    if given.name == "pass" and _OF_A_COMPILER.search(before):
        return False
    is_verb = given.name == "pass" and given.how != "setting" and not _ENDS_IN_A_NAME.search(before)
    is_loose = given.how == "beside" or given.link in (" to ", " - ", " — ", " – ")
    if is_verb and (is_loose or " to " in given.link):
        return is_surely_password(value) and "=" not in value
    is_loose |= is_verb
    is_literal = given.is_literal and not (is_verb and given.how != "label")
    if " " in value:
        return is_literal and not _SENTENCE_WORD.search(value) and value.isascii()
    if is_literal:
        return len(value) >= 4 and (value.isascii() or any(map(str.isdigit, value)))
    if value.isdigit():
        return len(value) >= (6 if is_loose else 4)
    if len(value) < 6 or not any(map(str.isalpha, value)):
        return False
    if is_plain_words(value) or not (value.isascii() or any(map(str.isdigit, value))):
        is_phrase = _JOINED_WORDS.fullmatch(value.rstrip("!")) and not _SENTENCE_WORD.search(value)
        return bool(_WELL_KNOWN.fullmatch(value) or (is_phrase and (not is_loose or value.count("-") >= 3)))
    return True


def _is_key(given: _Given) -> bool:
    """Most keys are no secret, so only a random value is one."""
    value = given.value
    if given.is_variable and meets_password_rules(value):
        return True
    is_own_word = not given.before[-1:].isalpha() or given.written_name[0].isupper()
    if not (is_own_word and is_random(value)) or _NAMED_HASH.fullmatch(value) or _CLASS_NAME.fullmatch(value):
        return False
    if not is_hex(value):
        return len(value) >= (8 if given.is_variable else 20)
    is_id = "-" in value and not given.is_variable and " for " not in given.link
    return len(value) >= 20 and given.how != "beside" and not is_id


def _is_token(given: _Given) -> bool:
    """Many things are called a token or a secret, so a value that reads like a name stays."""
    value = given.value
    is_literal = given.is_literal and given.how in ("setting", "label")
    is_loose = given.how == "beside" and not given.is_flag
    if len(value) < 6 or (value.startswith("0x") and len(value) == 42):
        return False
    if not is_literal and _CLASS_NAME.fullmatch(value):
        return False
    if given.name == "signing key" and _GPG_KEY_ID.fullmatch(value):
        return False
    if is_random(value):
        return len(value) >= 16 or not (is_loose and is_hex(value))
    if is_loose:
        return meets_password_rules(value)
    if value.isdigit():
        return len(value) >= 10 and given.how != "said"
    if not any(map(str.isalpha, value)):
        return False
    if given.is_variable:
        return is_literal or not is_plain_words(value)
    if _SURELY_SECRET.search(given.before + given.name):
        is_data = is_literal and (given.quote or given.written_name.isupper())
        if (is_data and len(value) >= 8) or (value.isalnum() and not value.isalpha()):
            return True
    if given.how == "said" and len(value) < 10 and not is_surely_password(value):
        return False
    # Names have their words apart, and a number only at the end of one.
    is_name = is_plain_words(value) or bool(_NUMBERED_NAME.fullmatch(value))
    return not is_name or (is_literal and len(value) >= 12 and value.isalpha() and value.islower())


def _is_one_word(value: str) -> bool:
    return value.isascii() and " " not in value
