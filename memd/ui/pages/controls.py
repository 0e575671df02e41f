"""Pausing, starting and exporting."""

import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from memd.client.blocking import Client
from memd.ui.visit import Visit

_CHUNK_BYTES = 1 << 20


def show(visit: Visit) -> Response:
    return visit.show("controls.html", section="controls")


def pause(visit: Visit) -> Response:
    seconds = visit.number("seconds") if visit.text("seconds") else None
    visit.client.call("daemon.pause", mode=visit.text("mode"), seconds=seconds)
    return visit.finish("pause")


def resume(visit: Visit) -> Response:
    visit.client.resume()
    return visit.finish("resume")


def start(visit: Visit) -> Response:
    with Client(home=visit.home.root) as client:
        client.start()
    return visit.finish("start")


def export(visit: Visit) -> Response:
    """The file is deleted once it is open, so a download that is cut short leaves nothing either."""
    layout = visit.text("format")
    with tempfile.TemporaryDirectory(prefix="export-", dir=visit.home.root) as folder:
        path = Path(folder) / "memories"
        visit.client.call("memory.export", path=str(path), format=layout)
        size, file = path.stat().st_size, path.open("rb")
    name = f"memd-{date.today()}.{'md' if layout == 'markdown' else layout}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
