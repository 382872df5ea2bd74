"""Decodes the text in users' files."""


def decoded(data: bytes) -> str:
    """Returns the text in UTF-8, in the Latin-1 that older programs write, or as a byte-order mark says."""
    from bs4 import UnicodeDammit  # It takes a tenth of a second to load, and most files never need it.

    return str(UnicodeDammit(data, user_encodings=["utf-8", "latin-1"]).unicode_markup) if data else ""
