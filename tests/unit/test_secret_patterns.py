import json
import random
from collections.abc import Iterator

import pytest

from benchmarks.secrets import development_lines, fill, ordinary_texts, shares_wrong
from memd.text.secrets import is_secret_value, redact
from memd.text.speech import sendable
from tests.support.daemons import ROOT

MADE_UP = "hunter" + "2!x"
KEY_START = "-----BEGIN OPENSSH PRIV" + "ATE KEY-----"
KEY_LINE = "b3Blbn" + "NzaC1r" * 8


RANDOM = "Zq7Lm2Xv9Rt4Kp8Wd3Hn6Bc5Fy1Gs0Jt7Ue4Na2Y"
# The kind, a text with {} for the secret, and the secret. Each is in pieces, so that no scanner takes it for real.
SECRETS = [
    ("private_key", "{}", f"{KEY_START}\n{KEY_LINE}\n{KEY_START.replace('BEGIN', 'END')}"),
    ("aws_access_key", "{}", "AS" + "IA" + RANDOM[:16].upper()),
    ("aws_secret_key", "AWS_SECRET_ACCESS" + "_KEY={}", RANDOM),
    ("github_token", "{}", "gh" + "o_" + RANDOM[:36]),
    ("gitlab_token", "{}", "gl" + "pat-" + RANDOM[:20]),
    ("slack_token", "{}", "xo" + "xp-2468-1357-" + RANDOM[:24]),
    ("slack_webhook", "https://hooks.sl" + "ack.com/services/{}", "T0246/B0135/" + RANDOM[:24]),
    ("stripe_key", "{}", "rk_" + "test_" + RANDOM[:24]),
    ("anthropic_key", "{}", "sk-" + "ant-api03-" + RANDOM),
    ("openai_key", "{}", "sk-" + RANDOM),
    ("google_key", "{}", "AI" + "za" + RANDOM[:35]),
    ("hugging_face_token", "{}", "hf" + "_" + RANDOM[:34]),
    ("npm_token", "{}", "np" + "m_" + RANDOM[:36]),
    ("pypi_token", "{}", "py" + "pi-AgEIcHlwaS5vcmc" + RANDOM),
    ("sendgrid_key", "{}", "S" + f"G.{RANDOM[:22]}.{RANDOM}"),
    ("jwt", "{}", "ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0." + RANDOM),
    ("azure_storage_key", "AccountName=a;Account" + "Key={}", RANDOM * 2 + "=="),
    ("authorization", "Authorization: Tok" + "en {}", RANDOM),
    ("bearer_token", "send Bea" + "rer {}", RANDOM),
    ("basic_auth", "Ba" + "sic {}", "YWRtaW46" + "aHVudGVyMg=="),
    ("url_password", "redis://app:{}@cache:6379", RANDOM[:12]),
    ("url_token", "https://example.com/a?sig={}", RANDOM),
    ("command_password", "curl --user admin:{}", RANDOM[:12]),
    ("credential", "DB_PASS" + "WORD={}", RANDOM[:12]),
]


@pytest.mark.parametrize(("kind", "text", "secret"), SECRETS, ids=[kind for kind, *_ in SECRETS])
@pytest.mark.parametrize(("before", "after"), [("", ""), ("Use ", " today."), ("请用", "登录")])
def test_each_kind_is_redacted_whole_and_once(kind, text, secret, before, after):
    expected = before + text.format(f"[redacted: {kind}]") + after
    assert redact(before + text.format(secret) + after) == (expected, [kind])
    assert redact(expected) == (expected, [])


def test_the_development_set():
    # Now and then a random value reads like words.
    assert max(shares_wrong(list(development_lines()), seeds=2).values()) < 0.01


def test_a_second_screening_changes_nothing():
    chance = random.Random(0)
    once = [redact(line.text.replace("<<V>>", fill(line.value, chance)[0]))[0] for line in development_lines()]
    assert [text for text in once if redact(text) != (text, [])] == []


@pytest.mark.parametrize("piece", ["token=", "password ", "a1-", "eyJ", "://a:", "curl -u ", "pw='", "aA1", "密码"])
def test_a_long_run_of_beginnings_hides_nothing(piece):
    assert redact(piece * 5000 + f"\n\npassword={MADE_UP}")[0].endswith("[redacted: credential]")


def test_a_letter_that_grows_in_lower_case_shifts_nothing():
    assert redact(f"İİİ password={MADE_UP} İ")[0] == "İİİ password=[redacted: credential] İ"


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=@ make run",
        "password: @\nuser: app",
        '{"clientSecret": "@", "id": 1}',
        r"{\"api_key\": \"@\"}",
        "Server=db;Password=@;Database=x",
        "login --token @ --verbose",
        "the password is @.",
        "The password for the staging db is `@`, he said",
        "数据库密码是@，别外传",
        "密码：@请保存",
    ],
)
def test_only_the_value_goes(template: str) -> None:
    expected = template.replace("@", "[redacted: credential]")
    assert redact(template.replace("@", MADE_UP)) == (expected, ["credential"])
    assert redact(expected) == (expected, [])


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", " "])
def test_a_cut_off_key_leaves_the_prose_after_it(line_break: str) -> None:
    key = line_break.join([KEY_START, KEY_LINE, KEY_LINE[:9]])
    assert redact(key + " and so on") == ("[redacted: private_key] and so on", ["private_key"])


@pytest.mark.parametrize(
    "start", ["xo" + "xb-1234-", "sk-" + "ant-api03-", "Authorization: Bearer ", "API_KEY=", "password: (2)"]
)
def test_plainly_made_up_values_count(start: str) -> None:
    assert "abcdefghijkl" not in redact(start + "abcdefghijkl")[0]


def test_kinds_do_not_repeat() -> None:
    assert redact(f"password={MADE_UP} token={MADE_UP}")[1] == ["credential"]


@pytest.mark.parametrize(
    "text",
    [
        "Set AWS_SECRET_ACCESS_KEY first",
        "The token fix is in " + "9fceb02d0a" * 4,
        "key 123e4567-e89b-12d3-a456-426614174000 at sha256:" + "9f86d081" * 8,
        'token = os.environ["X"]',
        "token = get_token(user)",
        "password = settings.db_password",
        "password: ${DB_PASSWORD}",
        "api_key=<your-key>",
        "max_tokens=1500",
        "the token is expired",
        "the token is base64-encoded",
        "the password is stored in Vault",
        "Password: ask the team",
        "hash the password (Argon2id) and sign the token [HS256]",
        "send the password to bob@example.com",
        "tests pass: 12/120",
        "PWD=/Users/ann/app",
        "git@host:repo",
        "http://host:8080/a@b",
        "postgres://app:${PASSWORD}@db/x",
        "sk-learn and sk-learn-compatible-estimators",
        "Use Bearer authentication",
        f"The file starts with {KEY_START} as usual",
        "make -C ~/src/linux M=$PWD LLVM=1 W=1",
        "make O=$OLDPWD LLVM=1",
    ],
)
def test_harmless_text_is_untouched(text: str) -> None:
    assert redact(text) == (text, [])


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def test_the_sample_data_is_untouched() -> None:
    documents = [(ROOT / "benchmarks/data/developer.json").read_text(encoding="utf-8")]
    for path in (ROOT / "tests/data").glob("*.jsonl"):
        documents += path.read_text(encoding="utf-8").splitlines()
    texts = [*strings_in([json.loads(document) for document in documents if document]), *ordinary_texts()]
    assert [text for text in texts if redact(text) != (text, [])] == []


@pytest.mark.parametrize("key", ["password", "dbPass", "api_key", "X-API-Key", "clientSecret", "Authorization"])
def test_credential_keys(key: str) -> None:
    assert is_secret_value(key, MADE_UP)
    for harmless in ["", "${SECRET}", "<your-key>", "********", "null", "Bearer [redacted: jwt]"]:
        assert not is_secret_value(key, harmless)


@pytest.mark.parametrize("key", ["key", "author", "max_tokens", "token_type", "nextPageToken", "compass"])
def test_other_keys(key: str) -> None:
    assert not is_secret_value(key, MADE_UP)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("use ghp_{}", "Zq8Xv3Kd" * 4 + "Zq8X"),
        ("the password is {}", "Zq8Xv3Kd!"),
        ("run mysql -u root -p{}", "Zq8Xv3Kd"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "\n".join(["Zq8Xv3Kd" * 8] * 3)),
    ],
)
def test_cutting_a_long_text_leaves_no_piece_of_a_secret(form, secret):
    said, filler = form.format(secret), "so it goes " * 80
    for place in range(0, 300, 3):
        for text in (f"{filler[:place]} {said} {filler}", f"{filler} {said} {filler[:place]}"):
            sent = sendable(text, 600)
            assert len(sent) <= 600 and "Zq8Xv3" not in redact(sent)[0]
