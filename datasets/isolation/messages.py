"""Sends objects through a pipe. Arrays go as they lie in memory, without being copied into the pickle."""

import pickle
from io import BufferedIOBase
from typing import IO, Any

import numpy as np


def send(pipe: IO[bytes], message: object) -> None:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, 5, buffer_callback=buffers.append)
    parts = [buffer.raw() for buffer in buffers]
    pickle.dump((body, [part.nbytes for part in parts]), pipe)
    for part in parts:
        pipe.write(part)
    pipe.flush()


def receive(pipe: BufferedIOBase) -> Any:  # noqa: ANN401  (a pickle)
    """Returns the next message. Raises EOFError if the other end has gone."""
    try:
        body, sizes = pickle.load(pipe)
    except pickle.UnpicklingError as error:
        raise EOFError from error
    parts = [np.empty(size, np.uint8) for size in sizes]
    if any(pipe.readinto(part.data) != part.size for part in parts):
        raise EOFError
    return pickle.loads(body, buffers=parts)
