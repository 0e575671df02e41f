import pytest

from memd import Unavailable
from memd.config import Config, load_config
from memd.decoding import NotText, decode

TEXT = '# Zoë’s settings\nmodel = "/models/café"\ntrash_days = 14\n'


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_settings_are_read_however_they_were_saved(tmp_path, encoding, newline):
    (tmp_path / "config.toml").write_text(TEXT, encoding=encoding, newline=newline)
    assert load_config(tmp_path / "config.toml") == Config(model="/models/café", trash_days=14)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"trash_days = 14\nmodel = small\n", "line 2"),
        (b"trash_day = 14\n", "`trash_day`.*Did you mean `trash_days`"),
        (b'trash_days = "soon"\n', "trash_days"),
        (b'timezone = "Europe"\n', "timezone"),
        ("model = “small”\n".encode(), "straight quotes"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, data, message):
    (tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(Unavailable, match=f"config.toml.*{message}"):
        load_config(tmp_path / "config.toml")


@pytest.mark.parametrize("data", ["Notes".encode("utf-16")[:-1], bytes(range(256))], ids=["cut off", "binary"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(NotText):
        decode(data)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("这是我的设置，测试环境在上海。", "gbk"),
        ("這是我的設定，測試環境在台北。", "big5"),
        ("Veritabanı her gece yedeklenir", "cp1254"),
        ("Привет, мир", "cp1251"),
        *((text, "cp1252") for text in ("A naïve parser", "It costs £5", "3 × 4", "It’s 5 °C", "Hasta mañana")),
        ("Zoë’s \x1b[31mlog\x1b[0m", "utf-8"),
        *(
            pytest.param(
                "It is deployed from the main branch.\n" * 50 + text, encoding, id=f"mostly English, {encoding}"
            )
            for text, encoding in [("负责人是张伟。", "gbk"), ("負責人在台北。", "big5"), ("Ответственный", "cp1251")]
        ),
        pytest.param("plain\n" * 50_000 + "Zoë", "utf-8", id="a late accent"),
    ],
)
def test_encodings_are_told_apart(text, encoding):
    assert decode(f"content\n{text}\n".encode(encoding)).text == f"content\n{text}\n"


def test_chinese_in_utf16_needs_no_mark():
    text = "content\n用户喜欢在周末骑自行车，一起去\n"
    assert decode(text.encode("utf-16-le")).text == decode(text.encode("utf-16-be")).text == text
