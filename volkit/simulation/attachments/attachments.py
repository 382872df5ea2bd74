"""The sources and receivers that have been added to one simulation."""

import logging
from collections.abc import Sequence

import numpy as np

from volkit.checks import Triple
from volkit.errors import InputError
from volkit.opencl.devices.device import runtime_of
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.attachments.sources_and_receivers import (
    Injection,
    ProbeSite,
    Receiver,
    Recording,
    Source,
    grid_positions,
    identity_of,
    recording_of,
    set_recording,
)
from volkit.simulation.state.arguments import SimulationState
from volkit.stencils.graph.part_names import covering

_log = logging.getLogger("volkit")


class Attachments:
    """Checks what the user adds, and keeps the step hook that carries out each."""

    def __init__(self, state: SimulationState, spacing: Triple, origin: Triple) -> None:
        self._state, self._spacing, self._origin = state, spacing, origin
        self._injections: list[tuple[Source, Injection]] = []
        self._recordings: list[tuple[Receiver, Recording]] = []

    def hooks(self) -> list[StepHook]:
        """Returns the hooks in the order in which they follow a step: sources, then receivers."""
        hooks: list[StepHook] = []
        for source, injection in self._injections:
            injection.use_signal(source.signal)
            hooks.append(injection)
        return hooks + [recording for _, recording in self._recordings]

    def site_of(self, probe: Source | Receiver) -> np.ndarray:
        """Returns a probe's points in voxels, or raises if it cannot be added."""
        state, evolving = self._state, self._state.evolving
        if probe.field not in evolving:
            if probe.field in covering(evolving):
                state.local_value(probe.field)  # names the parts
            raise InputError(f"{probe.field!r} does not evolve. These do: {', '.join(evolving)}.")
        if isinstance(probe, Receiver) and recording_of(probe) is not None:
            raise InputError("This receiver already records a simulation. Make a new vk.Receiver.")
        first = 3 - state.ndim
        positions = grid_positions(
            probe.points, state.shape[first:], self._spacing[first:], self._origin[first:]
        )
        state.subdomain.ranks.check_equal(
            "a source or a receiver", [type(probe).__name__, *identity_of(probe)]
        )
        return positions

    def add_probe(self, probe: Source | Receiver, positions: np.ndarray) -> None:
        state = self._state
        site = ProbeSite(
            runtime_of(state.device),
            state.evolving.index(probe.field),
            positions,
            state.dtype if isinstance(probe, Source) else self._sample_dtype(probe),
            state.subdomain,
        )
        if isinstance(probe, Source):
            self._injections.append((probe, Injection(site, probe.signal)))
            return
        recording = Recording(site)
        set_recording(probe, recording)
        self._recordings.append((probe, recording))

    def _sample_dtype(self, receiver: Receiver) -> np.dtype:
        """Returns the type of a receiver's samples. Narrow integers count too, since they may be widened."""
        state = self._state
        dtype = state.values[receiver.field].dtype
        if dtype.kind == "f":
            return state.dtype
        if all(
            state.subdomain.ranks.allgather("adding a receiver", runtime_of(state.device).capabilities.fp64)
        ):
            return np.dtype(np.float64)
        if dtype.itemsize >= 4:
            _log.warning("Without float64, the receiver of %r rounds integers beyond 2**24.", receiver.field)
        return state.dtype

    def release_receivers(self) -> None:
        """Frees the receivers for another simulation, after this one could not be made."""
        for receiver, _ in self._recordings:
            set_recording(receiver, None)

    def sum_traces_over_ranks(self) -> None:
        for _, recording in self._recordings:
            recording.sum_over_ranks()

    def traces(self) -> list[np.ndarray]:
        return [recording.traces() for _, recording in self._recordings]

    def restore(self, traces: Sequence[np.ndarray]) -> None:
        """Takes the receivers' traces from a checkpoint."""
        for (_, recording), own in zip(self._recordings, traces, strict=True):
            recording.reset(own)

    def identity(self) -> dict[str, object]:
        """Returns the entries of a checkpoint's identity that describe the attachments."""
        return {
            "list of receivers": [identity_of(each) for each, _ in self._recordings],
            "list of sources": [identity_of(each) for each, _ in self._injections],
        }
