import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from memd.text.secrets import PATTERNS, SecretPattern, is_secret_value, redact

ROOT = Path(__file__).parent.parent
MADE_UP = "hunter" + "2!x"
KEY_START = "-----BEGIN OPENSSH PRIV" + "ATE KEY-----"
KEY_LINE = "b3Blbn" + "NzaC1r" * 8


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.kind)
@pytest.mark.parametrize(("before", "after"), [("", ""), ("Use ", " today."), ("请用", "登录")])
def test_every_example_is_redacted_once(pattern: SecretPattern, before: str, after: str) -> None:
    match = pattern.regex.search(pattern.example)
    assert match
    expected = before + pattern.example.replace(match["secret"], f"[redacted: {pattern.kind}]") + after
    assert redact(before + pattern.example + after) == (expected, [pattern.kind])
    assert redact(expected) == (expected, [])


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
        "send the password to bob@example.com",
        "tests pass: 12/120",
        "PWD=/Users/ann/app",
        "git@host:repo",
        "http://host:8080/a@b",
        "postgres://app:${PASSWORD}@db/x",
        "sk-learn and sk-learn-compatible-estimators",
        "Use Bearer authentication",
        f"The file starts with {KEY_START} as usual",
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
    texts = strings_in([json.loads(document) for document in documents if document])
    assert [text for text in texts if redact(text) != (text, [])] == []


@pytest.mark.parametrize("key", ["password", "dbPass", "api_key", "X-API-Key", "clientSecret", "Authorization"])
def test_credential_keys(key: str) -> None:
    assert is_secret_value(key, MADE_UP)
    for harmless in ["", "${SECRET}", "<your-key>", "********", "null", "Bearer [redacted: jwt]"]:
        assert not is_secret_value(key, harmless)


@pytest.mark.parametrize("key", ["key", "author", "max_tokens", "token_type", "nextPageToken", "compass"])
def test_other_keys(key: str) -> None:
    assert not is_secret_value(key, MADE_UP)
