"""One message to a front in another process: a length, that much JSON, and then its blobs."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from volkit.viewers.drawing.marks import Picture


def packed(header: dict[str, Any], blobs: Sequence[Any] = ()) -> list[Any]:
    """In pieces, so that a frame need not be copied."""
    text = json.dumps({**header, "blobs": [len(blob) for blob in blobs]}, separators=(",", ":")).encode()
    return [len(text).to_bytes(4, "little") + text, *blobs]


def packed_update(
    lane: str, parts: dict[str, Any], encode: Callable[[Picture], tuple[dict[str, Any], Any]]
) -> list[Any]:
    """`encode` gives what a front needs to decode a picture, and its bytes."""
    header = {}
    blobs: list[Any] = []
    for name, part in parts.items():
        if isinstance(part, Picture):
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
    return packed({"lane": lane, "update": header}, blobs)


def unpacked(read: Callable[[int], bytes]) -> tuple[dict[str, Any], list[bytes]] | None:
    """None at the stream's end."""
    length = int.from_bytes(read(4), "little")
    if not length or len(text := read(length)) < length:
        return None
    header = json.loads(text)
    blobs = [read(length) for length in header["blobs"]]
    return (header, blobs) if list(map(len, blobs)) == header["blobs"] else None
