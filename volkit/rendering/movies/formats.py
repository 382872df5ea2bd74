"""The kinds of video file, and a movie's default length and rate."""

import importlib.util
from pathlib import Path

from volkit.errors import MissingExtraError

VIDEOS = ".mp4", ".mkv", ".gif"

_ORBIT_SECONDS, _TRANSITION_SECONDS = 8, 3
_RATE, _GIF_RATE, _SERIES_RATE = 30, 20, 10


def require_encoder() -> None:
    if importlib.util.find_spec("av") is None:
        raise MissingExtraError("Writing a video needs PyAV. Install it with: pip install 'volkit[video]'")


def length(
    output: Path,
    timepoints: int,
    scenes: int = 1,
    orbits: bool = False,
    frames: int | None = None,
    rate: float | None = None,
) -> tuple[int, float]:
    """Returns a movie's number of frames and their rate, choosing whichever is not given."""
    if timepoints > 1 and scenes == 1 and not orbits:
        return frames or timepoints, rate or _SERIES_RATE
    rate = rate or (_GIF_RATE if output.suffix.lower() == ".gif" else _RATE)
    seconds = _TRANSITION_SECONDS * (scenes - 1) or _ORBIT_SECONDS
    return frames or max(round(seconds * rate), timepoints, scenes), rate
