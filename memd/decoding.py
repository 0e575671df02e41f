"""Decodes the files that users bring, however an editor, a shell or a spreadsheet has saved them."""

import codecs
import re

# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = re.compile("[\x00-\x06\x0e-\x19]")
# Western text has accents among plain letters. Whole words of high bytes are another script's code page.
_OTHER_SCRIPT = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{3}")


class NotText(ValueError):
    """The message completes a sentence about the file, such as "Cannot read FILE: "."""


def detect_encoding(head: bytes) -> str:
    """The Unicode encoding that a file's first bytes suggest."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # In UTF-16, every ASCII character has a zero byte, and always on the same side.
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > max(4 * min(even, odd), len(head[:4096]) // 50, 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def decode(data: bytes) -> str:
    """The text without byte order marks, and with every line ending as a line feed."""
    encoding = detect_encoding(data)
    text: str | None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _as_windows_1252(data) if encoding == "utf-8" else None
        if text is None:
            if b"\0" in data and encoding == "utf-8":
                raise NotText("it is binary, not text") from None
            line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            raise NotText(f"line {line} is cut off or in an unknown encoding. Save the file as UTF-8") from None
    if len(_BINARY.findall(text)) > min(8, len(text) // 4) + len(text) // 50:
        raise NotText("it is binary, not text")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise NotText(f"line {line} holds a NUL character, which is not text")
    # Files that were joined have a mark on a later line too, and DOS tools end a file with Ctrl-Z.
    return re.sub("(?m)^\ufeff+", "", re.sub("\r\r\n|\r\n?", "\n", text)).removesuffix("\x1a")


def _as_windows_1252(data: bytes) -> str | None:
    has_some_utf8 = not data.decode(errors="ignore").isascii()
    if has_some_utf8 or _OTHER_SCRIPT.search(data):
        return None
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return None
