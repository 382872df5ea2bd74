"""`QtFront`: starts the Qt window's process, and stands between it and the session.

Apart, Qt cannot abort the user's program or need its main thread, and the window answers whatever that does.
"""

import json
import logging
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from volkit.errors import DisplayError
from volkit.host import pipes
from volkit.rendering.scene.stereo import Size
from volkit.viewers import events
from volkit.viewers.session import Abilities, Session
from volkit.viewers.task_queue import reported
from volkit.viewers.transport import wire
from volkit.viewers.transport.sender import Sender

_log = logging.getLogger("volkit")

_START = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from volkit.viewers.frontends.qt.process import run; run(*sys.argv[1:3])"
)
_LIBRARIES = (
    "libegl1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_WISHES = frozenset({"full screen", "picture", "scene", "movie"})
_ENDING_SECONDS = 5


class QtFrontend:
    def __init__(self, session: Session, size: Size) -> None:
        self._session, self._writing = session, threading.Lock()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (as long as the process)
        command = [sys.executable, "-c", _START, *map(str, size), *map(str, sys.path)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors
        )
        assert self._process.stdin
        assert self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout
        if self._from.readline().strip() != b"ready":
            cause = self._end()
            advice = f" On Debian and Ubuntu: sudo apt-get install {_LIBRARIES}" * (sys.platform == "linux")
            raise DisplayError(f"The side panel cannot open, since Qt does not start ({cause}).{advice}")
        pipes.widen(self._to)
        session.abilities = Abilities(_WISHES)
        self._sender = Sender(session, self._send_update, self._hang_up)
        self._sender.start()
        self._reader = threading.Thread(target=self._read, name="volkit panel", daemon=True)
        self._reader.start()

    def close(self) -> None:
        try:
            self._process.wait(_ENDING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._reader.join()

    def _send_update(self, lane: str, parts: dict[str, Any]) -> None:
        self._write(wire.packed_update(lane, parts, lambda picture: ({}, picture.frame.ravel().data)))

    def _write(self, pieces: list[Any]) -> None:
        # If the window has gone, the reader finds out.
        with self._writing, suppress(OSError, ValueError):
            self._to.writelines(pieces)
            self._to.flush()

    def _hang_up(self) -> None:
        with self._writing, suppress(OSError):
            self._to.close()

    def _read(self) -> None:
        for line in self._from:
            with reported(self._session.captions):
                self._obey(json.loads(line))
        cause = self._end()
        if self._process.returncode > 0 or (not self._session.is_closing and self._process.returncode):
            _log.error("The window ended unexpectedly (%s).", cause)
        self._session.close()

    def _obey(self, message: dict[str, Any]) -> None:
        session, kind = self._session, message["kind"]
        if kind == "shown":
            self._sender.acknowledge(message["lane"])
        elif kind == "open":
            session.open_path(message["path"])
        elif kind == "save" and message["what"] == "movie":
            session.exports.save_movie(Path(message["path"]))
        elif kind == "save":
            session.exports.save(message["what"], Path(message["path"]))
        elif wish := session.handle(events.parse(message)):
            self._write(wire.packed({"wish": wish}))

    def _end(self) -> str:
        """Returns its last words."""
        self._hang_up()
        self._process.wait()
        with self._errors, self._from:
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").strip().splitlines()
        _log.debug("%s", "\n".join(lines))
        return lines[-1].strip().removesuffix(".") if lines else f"exit status {self._process.returncode}"
