"""The wire format for a frontend in another process: a length, a JSON header of that length, and blobs."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from volkit.viewers.drawing.marks import PanePicture

Blob = bytes | memoryview


def pack(header: Mapping[str, object], blobs: Sequence[Blob] = ()) -> list[Blob]:
    """Returns a message as a list of chunks to write, so that a frame need not be copied."""
    text = json.dumps({**header, "blobs": [len(blob) for blob in blobs]}, separators=(",", ":")).encode()
    return [len(text).to_bytes(4, "little") + text, *blobs]


def pack_update(
    topic: str, parts: Mapping[str, object], encode: Callable[[PanePicture], tuple[dict[str, object], Blob]]
) -> list[Blob]:
    """Packs an update. `encode` returns the fields that are needed to decode a picture, and its bytes."""
    header = {}
    blobs: list[Blob] = []
    for name, part in parts.items():
        if isinstance(part, PanePicture):
            about, blob = encode(part)
            pixels = part.frame.shape[1::-1]
            part = about | {
                "blob": len(blobs),
                "pixels": pixels,
                "size": part.size,
                "layout": part.layout,
            }
            blobs.append(blob)
        header[name] = part
    return pack({"topic": topic, "update": header}, blobs)


def unpack(read: Callable[[int], bytes]) -> tuple[dict[str, Any], list[bytes]] | None:
    """Reads one message, and returns its header and blobs, or None at the end of the stream."""
    length = int.from_bytes(read(4), "little")
    if not length or len(text := read(length)) < length:
        return None
    header = json.loads(text)
    blobs = [read(length) for length in header["blobs"]]
    return (header, blobs) if list(map(len, blobs)) == header["blobs"] else None
