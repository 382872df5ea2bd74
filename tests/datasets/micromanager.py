"""Writes Micro-Manager's two formats, as their specifications lay them out."""

import json
import struct

_SHORT, _LONG, _TEXT, _RATIO = 3, 4, 2, 5


def _even(content):
    return content + b"\0" * (len(content) % 2)


def _page(start, pixels, metadata, is_last):
    """Returns a page's bytes, where its pixels begin, and the start and length of its JSON.

    The page has thirteen tags, the pixels, the resolutions and the plane's JSON.
    """
    body, text = pixels.tobytes(), json.dumps(metadata).encode()
    pixels_at = start + 2 + 13 * 12 + 4
    ratios_at = pixels_at + len(body)
    text_at = ratios_at + 16
    (height, width), rest = pixels.shape, _even(body + struct.pack("<4I", 40000, 1, 40000, 1) + text + b"\0")
    tags = [(256, _LONG, 1, width), (257, _LONG, 1, height), (258, _SHORT, 1, 16), (259, _SHORT, 1, 1)]
    tags += [(262, _SHORT, 1, 1), (273, _LONG, 1, pixels_at), (277, _SHORT, 1, 1), (278, _SHORT, 1, height)]
    tags += [(279, _LONG, 1, len(body)), (282, _RATIO, 1, ratios_at), (283, _RATIO, 1, ratios_at + 8)]
    tags += [(296, _SHORT, 1, 3), (51123, _TEXT, len(text) + 1, text_at)]
    head = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    following = 0 if is_last else pixels_at + len(rest)
    return head + struct.pack("<I", following) + rest, pixels_at, (text_at, len(text))


def stack(path, summary, planes):
    """Writes a stack file. Each plane is its (channel, slice, frame, position), pixels and metadata."""
    text = _even(json.dumps({"MicroManagerVersion": "2.0.3", "Prefix": "run", **summary}).encode() + b" ")
    text = text.replace(b"\0", b" ")
    content, index = bytes(40) + text, b""
    for number, (place, pixels, metadata) in enumerate(planes, 1):
        index += struct.pack("<5I", *place, len(content))
        content += _page(len(content), pixels, metadata, number == len(planes))[0]
    blocks = []
    for block in (
        struct.pack("<II", 3453623, len(planes)) + index,
        struct.pack("<II", 347834724, 2) + b"{}",
        struct.pack("<II", 84720485, 2) + b"{}",
    ):
        blocks.append(len(content))
        content += block
    marks = 54773648, blocks[0], 483765892, blocks[1], 99384722, blocks[2], 2355492, len(text)
    path.write_bytes(struct.pack("<2sH9I", b"II", 42, 40 + len(text), *marks) + content[40:])
    return path


def ndtiff(folder, summary, planes):
    """Writes an NDTiff file and its index. Each plane is its axes by name, its pixels and its metadata."""
    name, text = b"run_NDTiffStack.tif", _even(json.dumps(summary).encode()).replace(b"\0", b" ")
    content = struct.pack("<2sH6I", b"II", 42, 28 + len(text), 483729, 3, 3, 2355492, len(text)) + text
    index = b""
    for number, (place, pixels, metadata) in enumerate(planes, 1):
        page, pixels_at, text_span = _page(len(content), pixels, metadata, number == len(planes))
        for part in (json.dumps(place).encode(), name):
            index += struct.pack("<I", len(part)) + part
        index += struct.pack("<8I", pixels_at, *pixels.shape[::-1], pixels.itemsize - 1, 0, *text_span, 0)
        content += page
    (folder / "NDTiff.index").write_bytes(index)
    (folder / name.decode()).write_bytes(content)
    return folder / name.decode()
