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
        ("\n# 这是我的设置\n".encode("gbk"), "line 2 .*UTF-8"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, data, message):
    (tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(Unavailable, match=f"config.toml.*{message}"):
        load_config(tmp_path / "config.toml")


@pytest.mark.parametrize(
    "data",
    [
        pytest.param("Zoë\n".encode() + "Zoë\n".encode("cp1252"), id="two encodings"),
        pytest.param("Привет, мир".encode("cp1251"), id="another code page"),
        pytest.param("Notes".encode("utf-16")[:-1], id="cut off"),
        pytest.param(bytes(range(256)), id="binary"),
    ],
)
def test_text_is_not_guessed_at(data):
    with pytest.raises(NotText):
        decode(data)


def test_chinese_in_utf16_needs_no_mark():
    text = "content\n用户喜欢在周末骑自行车，一起去\n"
    assert decode(text.encode("utf-16-le")) == decode(text.encode("utf-16-be")) == text
