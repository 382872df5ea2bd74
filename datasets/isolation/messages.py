"""Sends objects through a pipe. Arrays go as they lie in memory, not copied into the pickle."""

import pickle
from typing import IO, Any

import numpy as np


def send(pipe: IO[bytes], message: Any) -> None:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, 5, buffer_callback=buffers.append)
    parts = [buffer.raw() for buffer in buffers]
    pickle.dump((body, [part.nbytes for part in parts]), pipe)
    for part in parts:
        pipe.write(part)
    pipe.flush()


def receive(pipe: Any) -> Any:
    """Raises EOFError if the other end has gone."""
    try:
        body, sizes = pickle.load(pipe)
    except pickle.UnpicklingError as error:
        raise EOFError from error
    parts = [np.empty(size, np.uint8) for size in sizes]
    if any(pipe.readinto(part) != part.size for part in parts):
        raise EOFError
    return pickle.loads(body, buffers=parts)
