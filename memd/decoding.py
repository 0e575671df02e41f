"""Turns the files that users bring into text."""

import codecs
import re
from typing import NamedTuple

# What editors and spreadsheets save today. With every code page in the running, short files are often misread.
_ENCODINGS = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be gb18030 big5
    cp932 cp949 euc-jp cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256
"""
# Colour codes and the end mark of DOS would pass for signs of a binary file.
_HARMLESS_CONTROLS = bytes.maketrans(b"\x07\x08\x1a\x1b", b"    ")
# Many lines of plain English would drown out the few that show the encoding.
_PLAIN_LINE = re.compile(rb"(?m)^[\t -~]*+\r?\n")


class NotText(ValueError):
    """The message completes a sentence about the file, such as "Cannot read FILE: "."""


class Decoded(NamedTuple):
    # Without byte order marks, and with every line ending as a line feed.
    text: str
    encoding: str


def encoding_of(data: bytes) -> str:
    # Here, because most runs of the daemon and of the commands read no file.
    import chardet

    sample = _PLAIN_LINE.sub(b"", data.translate(_HARMLESS_CONTROLS))
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS.split(),
    )
    best = max(guesses, key=lambda each: _likelihood(each["encoding"], each["confidence"]))
    if best["encoding"] is None:
        raise NotText("it is binary, not text")
    return best["encoding"].replace("ascii", "utf-8")


def _likelihood(encoding: str | None, confidence: float) -> float:
    """One or two accents fit several code pages about equally, and then the Western one is by far the likeliest."""
    return 1.5 * confidence + 0.04 if encoding == "Windows-1252" else confidence


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    encoding = encoding or encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise NotText(f"line {line} is cut off, or is not {encoding}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise NotText(f"line {line} holds a NUL character, which is not text")
    # Files that were joined have a mark on a later line too, and DOS tools end a file with Ctrl-Z.
    return Decoded(re.sub("(?m)^\ufeff+", "", re.sub("\r\r\n|\r\n?", "\n", text)).removesuffix("\x1a"), encoding)


def is_utf_8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
