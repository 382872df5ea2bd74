"""The sources, receivers and absorbing layers that have been added to one simulation."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from volkit import checks
from volkit.checks import Triple
from volkit.errors import InputError
from volkit.opencl.devices.device import runtime_of
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.attachments.pml import FACES, AbsorbingLayer, Pml, axis_and_side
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
from volkit.simulation.attachments.wave_form import WaveForm, form_along
from volkit.simulation.attachments.wave_terms import wave_terms
from volkit.simulation.mpi.gathering import StreamedArray
from volkit.simulation.state.arguments import SimulationState
from volkit.simulation.state.equation import placeholder
from volkit.stencils.graph.nodes import SIZES
from volkit.stencils.graph.part_names import covering

_log = logging.getLogger("volkit")


class Attachments:
    """Checks what the user adds, and keeps the step hook that carries out each."""

    def __init__(self, state: SimulationState, spacing: Triple, origin: Triple) -> None:
        self._state, self._spacing, self._origin = state, spacing, origin
        self.pmls: list[Pml] = []
        self.pmls_are_stale = False
        self._injections: list[tuple[Source, Injection]] = []
        self._recordings: list[tuple[Receiver, Recording]] = []

    def hooks(self) -> list[StepHook]:
        """Returns the hooks in the order in which they follow a step: PMLs, sources, receivers."""
        hooks: list[StepHook] = [*self.pmls]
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
        state.slab.ranks.check_equal("a source or a receiver", [type(probe).__name__, *identity_of(probe)])
        return positions

    def add_probe(self, probe: Source | Receiver, positions: np.ndarray) -> None:
        state = self._state
        site = ProbeSite(
            runtime_of(state.device),
            state.evolving.index(probe.field),
            positions,
            state.shape,
            state.dtype if isinstance(probe, Source) else self._sample_dtype(probe),
            state.slab,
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
        if all(state.slab.ranks.allgather("adding a receiver", runtime_of(state.device).capabilities.fp64)):
            return np.dtype(np.float64)
        if dtype.itemsize >= 4:
            _log.warning("Without float64, the receiver of %r rounds integers beyond 2**24.", receiver.field)
        return state.dtype

    def release_receivers(self) -> None:
        """Frees the receivers for another simulation, after this one could not be made."""
        for receiver, _ in self._recordings:
            set_recording(receiver, None)

    def check_layer(self, layer: AbsorbingLayer) -> None:
        """Raises unless the layer can be added."""
        state = self._state
        state.slab.ranks.check_equal("an absorbing layer", layer)
        if layer.face not in (faces := FACES[-2 * state.ndim :]):
            raise InputError(
                f"A {state.ndim}D problem has no face {layer.face}. Its faces are: {', '.join(faces)}."
            )
        if len(state.evolving) < 2 or state.dtype == np.float16:
            raise InputError("A layer needs a wave: u and the u before evolve, in float32 or float64.")
        if layer.velocity in (*state.evolving, *state.static):
            raise InputError(f"{layer.velocity!r} cannot be a layer's velocity: it evolves, or is static.")
        state.local_value(layer.velocity)  # refuses an unknown name
        # Each of the following mistakes would make the waves grow without bound.
        (axis, side), (rules, constants) = (
            axis_and_side(layer.face),
            state.equation.boundaries[state.evolving[0]],
        )
        if (rules[axis][side], constants[axis][side]) != ("constant", 0):
            raise InputError(f"A layer needs zero beyond {layer.face}. Give that face boundary='constant'.")
        others = [each.layer for each in self.pmls if axis_and_side(each.layer.face)[0] == axis]
        if any(each.face == layer.face for each in others):
            raise InputError(f"{layer.face} already has a layer.")
        if layer.cells + sum(each.cells for each in others) >= state.shape[axis]:
            raise InputError(
                f"The layers would fill all {state.shape[axis]} voxels of their axis. Use fewer cells."
            )
        (accuracy, scale), _ = self.wave_form(layer)
        if layer.accuracy not in (None, accuracy):
            raise InputError(
                f"The layer expects an accuracy of {layer.accuracy}, but the stencil has {accuracy}."
            )
        if layer.dt is not None and not math.isclose(layer.dt / self._spacing[axis], scale, rel_tol=1e-4):
            raise InputError(
                f"The layer expects dt / spacing to be {layer.dt / self._spacing[axis]:g}, "
                f"but the stencil has {scale:g}. "
                "Leave out the layer's dt, or give the simulation the stencil's spacing."
            )

    def wave_form(self, layer: AbsorbingLayer) -> tuple[WaveForm, float]:
        """Returns the stencil's form along a layer's axis and the highest velocity, or raises."""
        state, position = self._state, list(self._state.values).index(layer.velocity)
        speeds = state.get(layer.velocity)
        fastest = float(speeds if checks.is_number(speeds) else speeds.max())
        values = state.values | dict.fromkeys((*state.evolving[:2], layer.velocity), placeholder(state.dtype))
        trace = state.equation.trace(values)
        arguments = dict(enumerate([*values.values(), *trace.captured]))
        fixed = {at: each for at, each in arguments.items() if at >= len(state.evolving)}
        step = state.equation.typed(values, trace)
        terms = wave_terms(step, position, fixed | dict(zip(SIZES, state.shape, strict=True)))
        return form_along(axis_and_side(layer.face)[0], *terms), fastest

    def add_layer(self, layer: AbsorbingLayer) -> None:
        state, (form, fastest) = self._state, self.wave_form(layer)
        pml = Pml(layer, state.values[layer.velocity], form.accuracy, state.slab)
        pml.follow(form, fastest)
        self.pmls.append(pml)

    def refit_pmls(self) -> None:
        """Fits the PMLs to the stencil and its arguments, if those have changed."""
        for pml in self.pmls if self.pmls_are_stale else ():
            pml.follow(*self.wave_form(pml.layer))
        self.pmls_are_stale = False

    def clear_pmls(self) -> None:
        for pml in self.pmls:
            pml.clear()

    def sum_traces_over_ranks(self) -> None:
        for _, recording in self._recordings:
            recording.sum_over_ranks()

    def traces(self) -> list[np.ndarray]:
        return [recording.traces() for _, recording in self._recordings]

    def pml_states(self) -> list[StreamedArray]:
        return [pml.checkpoint_state() for pml in self.pmls]

    def restore(self, traces: Sequence[np.ndarray], pml_states: Sequence[Sequence[np.ndarray]]) -> None:
        """Takes the receivers' traces and the PMLs' states from a checkpoint."""
        for (_, recording), own in zip(self._recordings, traces, strict=True):
            recording.reset(own)
        self.refit_pmls()
        for pml, pml_state in zip(self.pmls, pml_states, strict=True):
            pml.restore(pml_state)

    def identity(self) -> dict[str, object]:
        """Returns the entries of a checkpoint's identity that describe the attachments."""
        return {
            "list of layers": [pml.description for pml in self.pmls],
            "list of receivers": [identity_of(each) for each, _ in self._recordings],
            "list of sources": [identity_of(each) for each, _ in self._injections],
        }
