"""One work, done by several contenders: each is set up, checked, and only then timed."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from volkit.bench.harness.report import Result
from volkit.bench.harness.timing import Pace, Timed, Timing, time_in_turns
from volkit.errors import VolkitError
from volkit.opencl.drivers.driver import cl

_log = logging.getLogger("volkit")

_LONGEST_CALL_SECONDS = 4.0
_MOST_BUSY = 1.1  # a device cannot have been busy for longer than the wall clock ran
_LEAST_ELAPSED = 0.2  # nor can much less have passed from its first command to its last
_WAITED_FOR_HOST = 0.8


class CannotRun(VolkitError):
    """A contender has to stay out. The message is the reason, as a clause."""


@dataclass(frozen=True)
class Candidate:
    run: Callable[[], Any]
    is_right: Callable[[Any], bool]  # given what the first `run` returned
    wait: Callable[[], object] | None = None  # for work that is not on the bench's queue
    fell_back_to: str | None = None
    chose: str | None = None
    remark: str = ""
    # A small share of the work, with the same kernel, and that share. It shows whether the whole is bearable.
    probe: tuple[Callable[[], object], float] | None = None


class Entry(NamedTuple):
    name: str
    set_up: Callable[[], Candidate]
    is_peer: bool = False


class Copies(NamedTuple):
    """Ways to move that many bytes, read and written. The fastest is a ceiling."""

    ways: Sequence[Callable[[], object]]
    bytes_moved: float
    wait: Callable[[], object]


@dataclass(frozen=True)
class Workload:
    """The amounts are those of one step, frame or call, of which one `run` does `repeats`."""

    name: str
    amount: float
    unit: str  # of the amount a second
    bytes_moved: float = 0
    flops: float = 0
    repeats: int = 1
    remark: str = ""
    on_device_clock: bool = False
    copies: Copies | None = None
    least_seconds: Mapping[str, float] = field(default_factory=dict)  # that other ceilings allow, by name
    parameters: dict[str, Any] = field(default_factory=dict)


def hold(
    suite: str,
    work: Workload,
    entries: Sequence[Entry],
    finish: Callable[[], object],
    pace: Pace,
    announce: Callable[[str], None],
) -> list[Result]:
    results, admitted = {}, {}
    for entry in entries:
        announce(f"{work.name}: {entry.name}")
        blank = Result(suite, work.name, entry.name, is_peer=entry.is_peer, parameters=work.parameters)
        results[entry.name], timed = _admit(blank, entry, finish)
        if timed:
            admitted[entry.name] = timed
    if not admitted:
        return list(results.values())
    announce(f"{work.name}: timing")
    # Only the wall clock times a peer too.
    if any(results[name].is_peer for name in admitted):
        work = replace(work, on_device_clock=False)
    copies = [Timed(way, work.copies.wait) for way in work.copies.ways] if work.copies else []
    for copy in copies:
        _seconds(copy)
    timings = time_in_turns([*admitted.values(), *copies], pace)
    limits = dict(work.least_seconds)
    if work.copies:
        fastest = min(_counted(each, on_device_clock=True)[0] for each in timings[len(admitted) :])
        limits["copy"] = fastest * work.bytes_moved / work.copies.bytes_moved
    for name, timing in zip(admitted, timings, strict=False):
        results[name] = with_figures(results[name], work, timing, limits)
    return list(results.values())


def _admit(result: Result, entry: Entry, finish: Callable[[], object]) -> tuple[Result, Timed | None]:
    """For now its `build_seconds` hold the whole first call."""
    # A peer may fail in any way, and that should not end the run.
    failures = (Exception,) if entry.is_peer else (VolkitError, MemoryError, cl.Error)
    try:
        start = time.perf_counter()
        contender = entry.set_up()
        finish()
        setup, building = time.perf_counter() - start, 0.0
        wait = contender.wait or finish
        if contender.probe:
            probe, share = Timed(contender.probe[0], wait), contender.probe[1]
            building, seconds = _seconds(probe), min(_seconds(probe), _seconds(probe))
            if (expected := seconds / share) > _LONGEST_CALL_SECONDS:
                raise CannotRun(f"a call would take about {expected:.0f} s")
        start = time.perf_counter()
        output = contender.run()
        wait()
        first = building + time.perf_counter() - start
        is_right = contender.is_right(output)
    except failures as error:
        _log.debug("%s did not run.", entry.name, exc_info=True)
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        is_fault = not entry.is_peer and not isinstance(error, CannotRun | MemoryError)
        return replace(result, status="failed" if is_fault else "not run", remark=reason), None
    result = replace(
        result, fell_back_to=contender.fell_back_to, chose=contender.chose, remark=contender.remark
    )
    if not is_right:
        return replace(result, status="wrong", remark="its output failed the check, so it has no time"), None
    return replace(result, setup_seconds=setup, build_seconds=first), Timed(contender.run, wait)


def _seconds(work: Timed) -> float:
    start = time.perf_counter()
    work.run()
    work.wait()
    return time.perf_counter() - start


def _clocks_disagree(timing: Timing, is_all_on_device: bool) -> bool:
    """Apple's event times are no nanoseconds, and read far too short."""
    if not timing.device:
        return False
    is_short = (timing.device_elapsed or timing.device) < _LEAST_ELAPSED * timing.wall
    return timing.device > _MOST_BUSY * timing.wall or (is_short and is_all_on_device)


def _counted(timing: Timing, on_device_clock: bool) -> tuple[float, float]:
    """The seconds that rates come from, and their spread."""
    if on_device_clock and timing.device and not _clocks_disagree(timing, True):
        return timing.device, timing.device_spread
    return timing.wall, timing.wall_spread


def with_figures(result: Result, work: Workload, timing: Timing, limits: Mapping[str, float]) -> Result:
    """`limits` are the least seconds that each ceiling allows. The one that allows least speed counts."""
    total, spread = _counted(timing, work.on_device_clock)
    seconds, ceiling = total / work.repeats, max(limits, key=limits.__getitem__, default=None)
    remarks = [result.remark, work.remark]
    if _clocks_disagree(timing, work.on_device_clock):
        remarks.append("the device's clock disagrees with the wall clock, which counts")
    elif work.on_device_clock and timing.device and timing.device < _WAITED_FOR_HOST * timing.wall:
        remarks.append("the device waits for the host between launches")
    return replace(
        result,
        remark="; ".join(filter(None, remarks)),
        seconds=seconds,
        wall_seconds=timing.wall / work.repeats,
        device_seconds=timing.device and timing.device / work.repeats,
        spread=spread,
        rounds=timing.rounds,
        rate=work.amount / seconds,
        unit=work.unit,
        gigabytes_a_second=work.bytes_moved / seconds / 1e9 or None,
        gigaflops=work.flops / seconds / 1e9 or None,
        ceiling=ceiling,
        share_of_ceiling=limits[ceiling] / seconds if ceiling else None,
        share_of_copy=limits["copy"] / seconds if "copy" in limits else None,
        build_seconds=result.build_seconds and max(result.build_seconds - timing.wall, 0.0),
    )


def times_as_fast(one: Result, other: Result) -> float:
    assert one.seconds
    return (other.seconds or 0) / one.seconds


def is_tie(one: Result, other: Result) -> bool:
    """Whether they differ by less than their rounds do."""
    ratio = times_as_fast(one, other)
    return max(ratio, 1 / ratio) <= 1 + ((one.spread or 0) + (other.spread or 0)) / 2


def timed(results: Sequence[Result]) -> dict[str, Result]:
    """Those of one contest that ran as asked, by contender."""
    return {each.by: each for each in results if each.status == "timed" and not each.fell_back_to}
