"""Turns one line into its answer. The only module that knows jsonrpcserver.

Left to itself the library sends and logs exception text, and rejects a whole batch for one bad member.
So it is handed one member at a time, and methods that raise nothing.
"""

import inspect
import logging
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from jsonrpcserver import Error, Result, Success, dispatch_to_serializable

from memd.errors import InvalidRequest, LimitExceeded, MemdError
from memd.rpc import framing

log = logging.getLogger(__name__)

Session = TypeVar("Session")
Method = Callable[[Session, Any], object]


class Dispatcher(Generic[Session]):
    def __init__(self, methods: Mapping[str, Method[Session]]) -> None:
        self._methods = {name: _guarded(name, method) for name, method in methods.items()}

    def answer(self, session: Session, line: bytes) -> Iterator[bytes]:
        """Yield the reply line in pieces, so that a large batch is never held whole."""
        try:
            request = framing.decode(line)
            if isinstance(request, list) and len(request) > framing.MAX_ITEMS:
                raise LimitExceeded("A batch may have 1,000 members. Split it.")
        except MemdError as error:
            yield refusal(error) + b"\n"
            return
        if not (isinstance(request, list) and request):
            if reply := self._answer_one(session, request):
                yield reply + b"\n"
            return
        separator = b"["
        for member in request:
            if reply := self._answer_one(session, member):
                yield separator + reply
                separator = b","
        if separator == b",":
            yield b"]\n"

    def _answer_one(self, session: Session, request: Any) -> bytes | None:
        if fault := _fault_in(request):
            known_id = request.get("id") if isinstance(request, dict) else None
            return refusal(InvalidRequest(f"Invalid Request: {fault}."), known_id if _is_id(known_id) else None)
        # The parameters travel as one positional argument, so that no key can clash with Python's.
        wrapped = {**request, "params": [request.get("params", {})]}
        response = dispatch_to_serializable(
            "", self._methods, context=session, deserializer=lambda _: wrapped, validator=lambda valid: valid
        )
        try:
            return None if response is None else framing.encode(response)
        except (TypeError, ValueError) as error:
            return refusal(report_fault("encoding a reply", error), request["id"])


def refusal(error: MemdError, request_id: object = None) -> bytes:
    detail = {"code": error.code, "message": error.message}
    return framing.encode({"jsonrpc": "2.0", "error": detail, "id": request_id})


def report_fault(doing: str, error: BaseException) -> MemdError:
    """Log where an unexpected error arose. Its text stays out, because it may quote a memory."""
    name = type(error).__name__
    log.error("%s in %s\n%s", name, doing, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return MemdError(f"Internal error: {name} in {doing}. memd.log in the memd home says where.")


def _guarded(name: str, method: Method[Session]) -> Callable[[Session, Any], Result]:
    def call(session: Session, params: Any) -> Result:
        try:
            return Success(method(session, params or {}))
        except MemdError as error:
            return Error(error.code, error.message)
        except Exception as error:
            return Error(MemdError.code, report_fault(name, error).message)

    # The library would work this out again for every request.
    vars(call)["__signature__"] = inspect.signature(call)
    return call


def _is_id(value: object) -> bool:
    return value is None or type(value) in (str, int, float)


def _fault_in(request: Any) -> str | None:
    if not isinstance(request, dict):
        return "a request is an object, and a batch is a list of at least one"
    if request.get("jsonrpc") != "2.0":
        return '`jsonrpc` must be "2.0"'
    if not isinstance(request.get("method"), str):
        return "`method` must be a string"
    if not isinstance(request.get("params", {}), dict | list):
        return "`params` must be an object"
    if not _is_id(request.get("id")):
        return "`id` must be a string, a number or null"
    return None
