"""`Client`: one open page. It may send events and three wishes; never a path."""

import asyncio
import json
import threading
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from volkit.errors import InputError
from volkit.viewers import events
from volkit.viewers.document.exports import SUFFIXES
from volkit.viewers.session import Session
from volkit.viewers.transport import wire
from volkit.viewers.transport.compression import compressed
from volkit.viewers.transport.sender import Sender
from volkit.viewers.transport.updates import LANES

LONGEST_EDGE = 5120  # of a frame, in pixels

_CLOSED = 4000  # tells the page not to come back
_IDLE_EVENTS = "resize", "move", "leave"


class Client:
    def __init__(self, session: Session, link: web.WebSocketResponse) -> None:
        self._session, self._link, self._loop = session, link, asyncio.get_running_loop()
        self._panes: dict[str, events.Event] = {}
        self._sender = Sender(session, self._send_update, lambda: None)

    async def listen(self) -> None:
        self._sender.start()
        try:
            async for message in self._link:
                if message.type != WSMsgType.TEXT:
                    raise InputError("A message must be text.")
                self._obey(json.loads(message.data))
        except (ValueError, RecursionError) as error:
            reason = str(error) if isinstance(error, InputError) else "A message must be JSON."
            await self._link.close(code=WSCloseCode.POLICY_VIOLATION, message=reason.encode())
        finally:
            self._sender.stop()
            self._session.handle(events.Event("release"))

    async def part(self) -> None:
        await self._link.close(code=_CLOSED, message=b"The viewer has been closed.")

    def _obey(self, message: Any) -> None:
        if message in ({"kind": "shown", "lane": lane} for lane in LANES):
            self._sender.acknowledge(message["lane"])
        elif message in ({"kind": "wish", "wish": wish} for wish in SUFFIXES):
            self._download(message["wish"])
        elif message == {"kind": "wish", "wish": "close"}:
            threading.Thread(target=self._session.close, daemon=True).start()
        else:
            self._handle(events.parse(message, LONGEST_EDGE))

    def _handle(self, event: events.Event) -> None:
        if event.kind == "resize":
            self._panes[event.pane] = event
        # The pictures have the size of the page that was used last.
        if event.kind not in _IDLE_EVENTS:
            for pane in self._panes.values():
                if self._session.panes.get(pane.pane) != pane:
                    self._session.handle(pane)
        if (wish := self._session.handle(event)) in SUFFIXES:
            self._download(wish)

    def _download(self, what: str) -> None:
        self._session.exports.make(what, partial(self._send_file, what))

    def _send_file(self, what: str, contents: bytes) -> None:
        self._post(wire.packed({"download": f"volkit{SUFFIXES[what]}"}, [contents]))

    def _send_update(self, lane: str, parts: dict[str, Any]) -> None:
        self._post(wire.packed_update(lane, parts, compressed))

    def _post(self, pieces: list[Any]) -> None:
        """From any thread."""
        with suppress(RuntimeError):  # the server has ended
            self._loop.call_soon_threadsafe(lambda: self._loop.create_task(self._send(b"".join(pieces))))

    async def _send(self, message: bytes) -> None:
        with suppress(ConnectionError, RuntimeError):
            await self._link.send_bytes(message)
