"""One message to a front in another process: a length, that much JSON, and then its blobs."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from volkit.viewers.drawing.marks import PanePicture


def pack(header: dict[str, Any], blobs: Sequence[Any] = ()) -> list[Any]:
    """In pieces, so that a frame need not be copied."""
    text = json.dumps({**header, "blobs": [len(blob) for blob in blobs]}, separators=(",", ":")).encode()
    return [len(text).to_bytes(4, "little") + text, *blobs]


def pack_update(
    topic: str, parts: dict[str, Any], encode: Callable[[PanePicture], tuple[dict[str, Any], Any]]
) -> list[Any]:
    """`encode` gives what a front needs to decode a picture, and its bytes."""
    header = {}
    blobs: list[Any] = []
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
    """None at the stream's end."""
    length = int.from_bytes(read(4), "little")
    if not length or len(text := read(length)) < length:
        return None
    header = json.loads(text)
    blobs = [read(length) for length in header["blobs"]]
    return (header, blobs) if list(map(len, blobs)) == header["blobs"] else None
