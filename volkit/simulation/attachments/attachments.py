"""A simulation's sources, receivers and absorbing layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.errors import InputError
from volkit.opencl.devices.device import runtime_of
from volkit.simulation.attachments.hook import Hook
from volkit.simulation.attachments.pml import AbsorbingLayer, MatchedLayer
from volkit.simulation.attachments.sources_and_receivers import (
    Injection,
    Receiver,
    Recording,
    Site,
    Source,
    grid_positions,
)
from volkit.simulation.mpi.gathering import Pieces
from volkit.simulation.state.arguments import State


class Attachments:
    def __init__(self, state: State, spacing: Triple, origin: Triple) -> None:
        self._state, self._spacing, self._origin = state, spacing, origin
        self.layers: list[MatchedLayer] = []
        self._injections: list[tuple[Source, Injection]] = []
        self._recordings: list[tuple[Receiver, Recording]] = []

    def hooks(self) -> list[Hook]:
        """In the order in which they follow a step."""
        hooks: list[Hook] = [*self.layers]
        for source, injection in self._injections:
            injection.follow(source.signal)
            hooks.append(injection)
        return hooks + [recording for _, recording in self._recordings]

    def add_probe(self, probe: Source | Receiver) -> None:
        state, evolving = self._state, self._state.evolving
        if probe.field not in evolving:
            raise InputError(f"{probe.field!r} does not evolve. These do: {', '.join(evolving)}.")
        positions = grid_positions(probe.points, state.shape, self._spacing, self._origin)
        state.slab.ranks.agree("a source or a receiver", [type(probe).__name__, *probe._identity])
        site = Site(
            runtime_of(state.device),
            evolving.index(probe.field),
            positions,
            state.shape,
            state.dtype,
            state.slab,
        )
        if isinstance(probe, Source):
            self._injections.append((probe, Injection(site, probe.signal)))
            return
        if probe._read is not None:
            raise InputError("This receiver already records a simulation. Make a new vk.Receiver.")
        recording = Recording(site)
        probe._read = recording.traces
        self._recordings.append((probe, recording))

    def release_receivers(self) -> None:
        for receiver, _ in self._recordings:
            receiver._read = None

    def check_layer(self, layer: AbsorbingLayer, faces: Any) -> None:
        """`faces` are the wave's rules and constants."""
        state = self._state
        if len(state.evolving) < 2 or state.dtype == np.float16:
            raise InputError("A layer needs a wave: u and the u before evolve, in float32 or float64.")
        if layer.velocity in (*state.evolving, *state.static):
            raise InputError(f"{layer.velocity!r} cannot be a layer's velocity: it evolves, or is static.")
        # Any of the next would make the waves grow without bound.
        (axis, side), (rules, constants) = layer._place, faces
        if (rules[axis][side], constants[axis][side]) != ("constant", 0):
            raise InputError(f"A layer needs zero beyond {layer.face}. Give that face boundary='constant'.")
        others = [each.layer for each in self.layers if each.layer._place[0] == axis]
        if any(each.face == layer.face for each in others):
            raise InputError(f"{layer.face} already has a layer.")
        if layer.cells + sum(each.cells for each in others) >= state.shape[axis]:
            raise InputError(
                f"The layers would fill all {state.shape[axis]} voxels of their axis. Use fewer cells."
            )

    def add_layer(self, layer: AbsorbingLayer) -> None:
        state = self._state
        state.slab.ranks.agree("an absorbing layer", layer)
        fastest = float(state.get(layer.velocity).max())
        self.layers.append(
            MatchedLayer(layer, state.values[layer.velocity], fastest, self._spacing, state.slab)
        )

    def clear_layers(self) -> None:
        for layer in self.layers:
            layer.clear()

    def add_up_traces(self) -> None:
        for _, recording in self._recordings:
            recording.add_up()

    def traces(self) -> list[NDArray[Any]]:
        return [recording.traces() for _, recording in self._recordings]

    def memories(self) -> list[Pieces]:
        return [layer.memory() for layer in self.layers]

    def recall(self, traces: Sequence[NDArray[Any]], memories: Sequence[Any]) -> None:
        for (_, recording), own in zip(self._recordings, traces, strict=True):
            recording.reset(own)
        for layer, memory in zip(self.layers, memories, strict=True):
            layer.recall(memory)

    def identity(self) -> dict[str, Any]:
        return {
            "list of layers": [layer.description for layer in self.layers],
            "list of receivers": [each._identity for each, _ in self._recordings],
            "list of sources": [each._identity for each, _ in self._injections],
        }
