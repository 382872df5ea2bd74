"""`Simulation`: a stencil, applied step after step to fields that stay on the device."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape, Triple
from volkit.errors import InputError, InputTypeError, NotFiniteError
from volkit.files import expanded
from volkit.opencl.device import Device, runtime_of
from volkit.opencl.runtime import driver_errors
from volkit.progress import progress_bar
from volkit.simulation.absorbing import AbsorbingLayer
from volkit.simulation.hook import Hook
from volkit.simulation.interruption import HeldInterrupt
from volkit.simulation.layers import MatchedLayer
from volkit.simulation.probes import Probe, Receiver, Source
from volkit.simulation.probing import Injection, Recording, Site, grid_positions
from volkit.simulation.state import State, checked_stencil
from volkit.simulation.stepper import Options, Stepper
from volkit.stencils import boundaries
from volkit.stencils.planning import PATHS, Plan
from volkit.stencils.stencil import Stencil, trace

_log = logging.getLogger("volkit")

_PROGRESS_UPDATES = 200
# Steps that may pass without a look at the alarms: called one by one, and within a long call.
_UNCHECKED_SINGLE_STEPS = 16
_UNCHECKED_STRETCH = 960


class Simulation:
    """Steps `stencil`, whose n outputs replace its first n arguments. `arguments`, by name, are copied.

    `spacing` and `origin` place the points of `sources` and `receivers`. `fuse` is the most steps that may
    share a pass over memory; by default, as many as pay. With `check_finite`, NaN and overflow raise an error
    that names the field and the step. The other options are those of a stencil's call.
    """

    def __init__(
        self,
        stencil: Stencil,
        arguments: Mapping[str, Any],
        *,
        boundary: Any = "reflect",
        cval: Any = 0.0,
        path: str = "auto",
        device: Any = None,
        spacing: Any = 1.0,
        origin: Any = (0.0, 0.0, 0.0),
        sources: Iterable[Source] = (),
        receivers: Iterable[Receiver] = (),
        fuse: int | None = None,
        check_finite: bool = False,
    ) -> None:
        if not isinstance(arguments, Mapping):
            raise InputTypeError(
                "A simulation's arguments are a dict by name, as in {'u': u0, 'alpha': 0.1}."
            )
        self._stencil, self._boundary, self._cval = checked_stencil(stencil), boundary, cval
        self._spacing, self._origin = checks.spacing(spacing), checks.point("origin", origin)
        self._watched = checks.flag("check_finite", check_finite)
        self._state = State(stencil, arguments, device)
        self._steps = self._checked_at = 0
        self._layers: list[MatchedLayer] = []
        self._injections: list[tuple[Source, Injection]] = []
        self._recordings: list[tuple[Receiver, Recording]] = []
        path = checks.choice("path", path, PATHS)
        if fuse is not None and checks.integer("fuse", fuse) < 1:
            raise InputError(f"fuse is the most steps for one pass over memory, 1 or more; not {fuse}.")
        # Whoever names a path wants to see that path itself.
        self._fuse = 1 if fuse is None and path != "auto" else fuse
        self._stepper = self._make_stepper(path)
        if path not in ("auto", self.plan.path):
            _log.warning("The simulation runs on the %r path, since %s.", self.plan.path, self.plan.reason)
        try:
            for probe in (*_listed(sources), *_listed(receivers)):
                self.add(probe)
        except BaseException:
            for receiver, _ in self._recordings:
                receiver._read = None
            raise

    def _faces(self) -> dict[str, Any]:
        """Each field's rules and constants. A dict may also name arguments that are numbers for now."""
        names = [name for name in self._state.values if name not in self._state.static]
        rules = boundaries.rules_by_field(self._boundary, names)
        return dict(
            zip(names, zip(rules, boundaries.constants_by_field(self._cval, names), strict=True), strict=True)
        )

    def _make_stepper(self, path: str) -> Stepper:
        values, faces = self._state.values, self._faces()
        rules, constants = (
            {position: faces[name][part] for position, name in enumerate(values) if name in faces}
            for part in (0, 1)
        )
        options = Options(rules, constants, path, self._fuse, self._watched)
        traced = trace(self._stencil, tuple(values.values()))
        return Stepper(runtime_of(self.device), traced, list(values.values()), options)

    @property
    def steps(self) -> int:
        """How many have been taken."""
        return self._steps

    @property
    def shape(self) -> Shape:
        return self._state.shape

    @property
    def spacing(self) -> Triple:
        return self._spacing

    @property
    def origin(self) -> Triple:
        return self._origin

    @property
    def device(self) -> Device:
        return self._state.device

    @property
    def plan(self) -> Plan:
        return self._stepper.plan

    @property
    def fused(self) -> int:
        """How many steps share one pass over memory."""
        return self._stepper.fused

    def __getitem__(self, name: str) -> Any:
        """A number, or a live `Field` that always holds the current values."""
        return self._state.get(name)

    def __contains__(self, name: object) -> bool:
        return name in self._state.values

    def __setitem__(self, name: str, value: Any) -> None:
        old = self._state.get(name)
        if self._state.set(name, value):
            try:
                self._check_finite()
                self._stepper = self._make_stepper(self.plan.path)
            except BaseException:
                self._state.values[name] = old
                raise
        for layer in self._layers if name == self._state.evolving[0] else ():
            layer.clear()

    def gather(self, name: str) -> NDArray[Any]:
        """The current values as a new array."""
        self._check_finite()
        return np.asarray(self[name])

    def add(self, probe: Source | Receiver | AbsorbingLayer, /) -> None:
        """Adds a source, a receiver or an absorbing layer, from the next step on."""
        if isinstance(probe, AbsorbingLayer):
            self._add_layer(probe)
            return
        if not isinstance(probe, Source | Receiver):
            raise InputTypeError(
                f"Expected a vk.Source, a vk.Receiver or a vk.AbsorbingLayer, not a {type(probe).__name__}."
            )
        evolving = self._state.evolving
        if probe.field not in evolving:
            raise InputError(f"{probe.field!r} does not evolve. These do: {', '.join(evolving)}.")
        positions = grid_positions(probe.points, self.shape, self._spacing, self._origin)
        site = Site(
            runtime_of(self.device), evolving.index(probe.field), positions, self.shape, self._state.dtype
        )
        if isinstance(probe, Source):
            self._injections.append((probe, Injection(site, probe.signal)))
            return
        if probe._read is not None:
            raise InputError("This receiver already records a simulation. Make a new vk.Receiver.")
        recording = Recording(site)
        probe._read = recording.traces
        self._recordings.append((probe, recording))

    def _add_layer(self, layer: AbsorbingLayer) -> None:
        state = self._state
        if len(state.evolving) < 2 or state.dtype == np.float16:
            raise InputError("A layer needs a wave: u and the u before evolve, in float32 or float64.")
        if layer.velocity in (*state.evolving, *state.static):
            raise InputError(f"{layer.velocity!r} cannot be a layer's velocity: it evolves, or is static.")
        self._check_face(layer)
        if state.keep_whole(layer.velocity):
            self._check_finite()
            self._stepper = self._make_stepper(self.plan.path)
        self._layers.append(MatchedLayer(layer, self[layer.velocity], self._spacing))

    def _check_face(self, layer: AbsorbingLayer) -> None:
        """Any of these would make the waves grow without bound."""
        axis, side = layer._place
        rules, constants = self._faces()[self._state.evolving[0]]
        if (rules[axis][side], constants[axis][side]) != ("constant", 0):
            raise InputError(f"A layer needs zero beyond {layer.face}. Give that face boundary='constant'.")
        others = [each.layer for each in self._layers if each.layer._place[0] == axis]
        if any(each.face == layer.face for each in others):
            raise InputError(f"{layer.face} already has a layer.")
        if layer.cells + sum(each.cells for each in others) >= self.shape[axis]:
            raise InputError(
                f"The layers would fill all {self.shape[axis]} voxels of their axis. Use fewer cells."
            )

    def step(
        self,
        count: int = 1,
        *,
        every: int | None = None,
        callback: Callable[["Simulation"], object] | None = None,
        progress: bool = False,
    ) -> None:
        """Queues `count` steps. `callback(simulation)` runs whenever `steps` is a multiple of `every`."""
        if type(count) is int and count == 1 and every is None and callback is None and not progress:
            # A time loop's call, which on a small grid would spend more on the checks below than on its step.
            self._run(1)
            if self._watched and self._steps - self._checked_at >= _UNCHECKED_SINGLE_STEPS:
                self._check_finite()
            return
        if checks.integer("count", count) < 0:
            raise InputError(f"A simulation cannot step backwards: count is {count}.")
        if every is not None and (callback is None or checks.integer("every", every) < 1):
            raise InputError("every is a number of steps, 1 or more, and needs a callback.")
        if callback is not None and not callable(callback):
            raise InputTypeError("callback must be a function that takes the simulation.")
        every, remaining = every or 1, count
        with progress_bar("Stepping", count, bool(progress)) as advance:
            while remaining:
                stretch = min(remaining, every - self._steps % every) if callback else remaining
                stretch = (
                    min(stretch, self.fused * (count // (_PROGRESS_UPDATES * self.fused) + 1))
                    if progress
                    else stretch
                )
                taken = self._run(min(stretch, _UNCHECKED_STRETCH) if self._watched else stretch)
                remaining -= taken
                if self._steps - self._checked_at >= _UNCHECKED_SINGLE_STEPS or (count > 1 and not remaining):
                    self._check_finite()
                if progress:
                    self.device.finish()
                    advance(taken)
                if callback and self._steps % every == 0:
                    callback(self)

    def _run(self, count: int) -> int:
        """Returns the steps taken: fewer after a Ctrl-C that the program's handler lets pass."""
        stepper, values, first = self._stepper, list(self._state.values.values()), self._steps
        hooks: list[Hook] = [*self._layers]
        for source, injection in self._injections:
            injection.follow(source.signal)
            hooks.append(injection)
        for _, recording in self._recordings:
            hooks.append(recording)
        with HeldInterrupt() as interrupt, driver_errors():
            stepper.begin(values)
            try:
                while self._steps < first + count and not interrupt.pressed:
                    self._steps += stepper.advance(self._steps, first + count - self._steps, hooks)
            finally:
                stepper.end(values)
        return self._steps - first

    def _check_finite(self) -> None:
        checked, self._checked_at = self._checked_at, self._steps
        if checked != self._steps and (alarm := self._stepper.alarms.look()):
            raise NotFiniteError(
                f"{self._state.evolving[alarm[1]]} became NaN or overflowed in step {alarm[0] + 1}. "
                "Check the time step, the coefficients and the sources."
            )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a checkpoint. An earlier one of that name is replaced only once the new one is whole."""
        from volkit.simulation import checkpoint

        self._check_finite()
        for name in self._state.evolving if self._watched else ():
            if not np.isfinite([self[name].min(), self[name].max()]).all():
                raise NotFiniteError(f"{name} is not finite, so it is not saved over what may be a good run.")
        values = {name: value for name, value in self._state.values.items() if name not in self._state.static}
        traces = [recording.traces() for _, recording in self._recordings]
        memories = [layer.memory() for layer in self._layers]
        content = checkpoint.Checkpoint(
            self._identity(),
            {"path": self.plan.path, "fused": self.fused},
            self._steps,
            values,
            traces,
            memories,
        )
        checkpoint.write(expanded(path), content, overwrite)

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Continues from a checkpoint of a simulation like this one. If that is refused, nothing changes."""
        from volkit.simulation import checkpoint

        content = checkpoint.read(expanded(path), self._identity())
        with HeldInterrupt():
            for name, value in content.values.items():
                self._state.set(name, value)
            for (_, recording), traces in zip(self._recordings, content.traces, strict=True):
                recording.reset(traces)
            for layer, memory in zip(self._layers, content.layers, strict=True):
                layer.recall(memory)
            self._steps = self._checked_at = content.steps
            self._fuse = content.plan["fused"]
            self._stepper = self._make_stepper(content.plan["path"])

    def _identity(self) -> dict[str, Any]:
        """In the user's own terms, so that it outlasts changes in how volkit traces and emits."""
        from volkit.simulation import checkpoint

        state = self._state
        return {
            "stencil": getattr(self._stencil, "__name__", "stencil"),
            "list of arguments": list(state.values),
            "static arguments": {name: checkpoint.plain(state.values[name]) for name in sorted(state.static)},
            "grid": self.shape,
            "type": state.dtype.name,
            "spacing": self._spacing,
            "origin": self._origin,
            "boundary": {
                name: {"rules": rules, "constants": checkpoint.plain(constants)}
                for name, (rules, constants) in self._faces().items()
            },
            "list of layers": [layer.description for layer in self._layers],
            **{
                f"list of {kind}": [
                    [each.field, len(each.points), checkpoint.fingerprint(each.points)] for each, _ in probes
                ]
                for kind, probes in (("receivers", self._recordings), ("sources", self._injections))
            },
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} after {self._steps} steps, on {self.device.name}>"


def _listed(probes: Any) -> list[Any]:
    return [probes] if isinstance(probes, Probe) else list(probes or ())
