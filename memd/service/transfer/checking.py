"""Checks an imported record as any other input is checked, and puts it as the database takes it."""

from dataclasses import dataclass
from typing import Any

import msgspec

from memd.errors import InvalidParams, Unavailable
from memd.records import Json
from memd.service.runtime import Caller
from memd.service.screening import screen
from memd.service.transfer.params import RECORD_SHAPES
from memd.service.validation import MAX_CONTENT_BYTES, parse
from memd.service.write.prepare import fingerprint

_TIMES = ("at", "created_at", "updated_at", "expires_at", "restated_at", "closed_at")
_LONGEST_CIPHERTEXT = MAX_CONTENT_BYTES + 1024


@dataclass(frozen=True)
class Record:
    type: str
    fields: Json
    redacted: list[str]
    # Whether its `sensitive` field needs a key that this home does not have.
    lacks_key: bool

    @property
    def has_text(self) -> bool:
        return self.type in ("memory", "version")


def check_record(caller: Caller, raw: Any) -> Record:
    if not isinstance(raw, dict) or str(raw.get("type")) not in RECORD_SHAPES:
        raise InvalidParams(f"A record must be an object whose `type` is one of {', '.join(RECORD_SHAPES)}.")
    rest = dict(raw)
    record_type = rest.pop("type")
    ciphertext = _ciphertext(rest.pop("sensitive_encrypted", None)) if "content" in rest else None
    shape = RECORD_SHAPES[record_type]
    # Checked before screening too, which must not be given a value of any depth.
    given = parse(rest, shape)
    clean, redacted = screen(caller.runtime.config, rest)
    if redacted:
        given = parse(clean, shape)
    fields = {name: value for name, value in msgspec.to_builtins(given).items() if value is not None}
    for name in fields.keys() & _TIMES:
        fields[name] = caller.time(name, fields[name]).isoformat()
    if times := fields.get("memories_updated_at"):
        fields["memories_updated_at"] = [caller.time("memories_updated_at", time).isoformat() for time in times]
    _check_consistency(fields)
    if "content" in fields:
        fields["fingerprint"] = fingerprint(fields["content"])
    lacks_key = False
    if "sensitive" in fields:
        ciphertext = caller.runtime.cipher.encrypt(fields["sensitive"])
    elif ciphertext:
        lacks_key = not _can_decrypt(caller, ciphertext)
    if ciphertext:
        fields["sensitive"] = "\\x" + ciphertext.hex()
    return Record(record_type, fields, redacted, lacks_key)


def _check_consistency(fields: Json) -> None:
    if fields.get("text_version", 0) > fields.get("version", 0):
        raise InvalidParams("`text_version` must not be above `version`.")
    if "decision" in fields and not {"closed_at", "resolved_by"} <= fields.keys():
        raise InvalidParams("A conflict with a `decision` needs `closed_at` and `resolved_by`.")
    for one, other in (("older", "newer"), ("source", "target")):
        if one in fields and fields[one] == fields[other]:
            raise InvalidParams(f"`{one}` and `{other}` must be two memories.")


def _ciphertext(given: Any) -> bytes | None:
    try:
        if given is None or len(given) <= 2 * _LONGEST_CIPHERTEXT:
            return None if given is None else bytes.fromhex(given)
    except (TypeError, ValueError):
        pass
    raise InvalidParams("`sensitive_encrypted` must be the hex digits that an export wrote.")


def _can_decrypt(caller: Caller, ciphertext: bytes) -> bool:
    try:
        caller.runtime.cipher.decrypt(ciphertext)
    except Unavailable:
        return False
    return True
