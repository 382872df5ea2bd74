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
from volkit.host.files import expanded
from volkit.host.interrupts import HeldInterrupt, never_lost
from volkit.host.progress import progress_bar
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.devices.runtime import driver_errors
from volkit.simulation.attachments.attachments import Attachments
from volkit.simulation.attachments.pml import AbsorbingLayer
from volkit.simulation.attachments.sources_and_receivers import Probe, Receiver, Source
from volkit.simulation.mpi.gathering import own_planes, pieces_of
from volkit.simulation.mpi.ranks import ranks_of
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.state.arguments import State, checked_stencil, outline_of
from volkit.simulation.stepping.stepper import Stepper, StepperOptions, most_fused
from volkit.stencils.execution.planning import PATHS, Plan
from volkit.stencils.graph import boundaries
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
    that names the field and the step. The ranks of `comm`, an mpi4py communicator, share the grid along z.
    The other options are those of a stencil's call.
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
        comm: Any = None,
    ) -> None:
        self._ranks = ranks_of(comm).for_new_simulation()
        with self._ranks.together("making a simulation"):
            if not isinstance(arguments, Mapping):
                raise InputTypeError(
                    "A simulation's arguments are a dict by name, as in {'u': u0, 'alpha': 0.1}."
                )
            self._stencil, self._boundary, self._cval = checked_stencil(stencil), boundary, cval
            self._spacing, self._origin = checks.spacing(spacing), checks.point("origin", origin)
            self._watched = checks.flag("check_finite", check_finite)
            path = checks.choice("path", path, PATHS)
            if fuse is not None and checks.integer("fuse", fuse) < 1:
                raise InputError(f"fuse is the most steps for one pass over memory, 1 or more; not {fuse}.")
            # Whoever names a path wants to see that path itself.
            self._fuse = 1 if fuse is None and path != "auto" else fuse
            self._state = State(stencil, arguments, device, self._ranks, self._divide)
            self._steps = self._checked_at = 0
            self._attached = Attachments(self._state, self._spacing, self._origin)
            self._stepper = self._make_stepper(path)
            if path not in ("auto", self.plan.path):
                _log.warning(
                    "The simulation runs on the %r path, since %s.", self.plan.path, self.plan.reason
                )
            try:
                for probe in (*_listed(sources), *_listed(receivers)):
                    self.add(probe)
            except BaseException:
                self._attached.release_receivers()
                raise

    def _faces(self, state: State) -> dict[str, Any]:
        """Each field's rules and constants. A dict may also name arguments that are numbers for now."""
        names = state.changeable
        rules = boundaries.rules_by_field(self._boundary, names)
        constants = boundaries.constants_by_field(self._cval, names)
        return dict(zip(names, zip(rules, constants, strict=True), strict=True))

    def _divide(self, state: State, reach: int) -> Slab:
        ranks = self._ranks
        if ranks.count == 1:
            return Slab(ranks, state.shape[0])
        faces = self._faces(state)
        rules, constants = ({name: pair[part] for name, pair in faces.items()} for part in (0, 1))
        ranks.agree("boundary, fuse or check_finite", (rules, self._fuse, self._watched))
        ranks.agree("cval, spacing or origin", repr((constants, self._spacing, self._origin)))
        wraps = any(along_z[0] == "wrap" for along_z, _, _ in rules.values())
        steps = max(ranks.share("choosing its halo", most_fused(runtime_of(state.device), self._fuse)))
        return Slab.for_steps(ranks, state.shape[0], wraps, reach, steps, asked=self._fuse is not None)

    def _make_stepper(self, path: str) -> Stepper:
        values, faces = self._state.values, self._faces(self._state)
        rules, constants = (
            {position: faces[name][part] for position, name in enumerate(values) if name in faces}
            for part in (0, 1)
        )
        options = StepperOptions(rules, constants, path, self._fuse, self._watched)
        traced = trace(self._stencil, tuple(values.values()))
        given = runtime_of(self.device), traced, list(values.values()), options
        if self._state.slab.is_whole:
            return Stepper(*given)
        from volkit.simulation.stepping.distributed_stepper import DistributedStepper

        return DistributedStepper(*given, self._state.slab)

    @property
    def steps(self) -> int:
        """How many have been taken."""
        return self._steps

    @property
    def shape(self) -> Shape:
        return self._state.shape

    @property
    def planes(self) -> slice:
        """Those of the grid that this rank computes."""
        return slice(self._state.slab.own.start, self._state.slab.own.stop)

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
        state = self._state
        with self._ranks.together(doing := f"setting {name!r}"):
            old, part = state.held(name), state.part_of(name, value)
            self._ranks.agree(f"the kind or value of {name!r}", outline_of(part))
            if any(self._ranks.share(doing, state.set(name, part))):
                try:
                    self._replan()
                except BaseException:
                    state.values[name] = old
                    raise
            if name == state.evolving[0]:
                self._attached.clear_layers()

    def _replan(self) -> None:
        self._check_finite()
        self._stepper = self._make_stepper(self.plan.path)

    def gather(self, name: str) -> Any:
        """The current values as a new array. Under MPI that is on rank 0, and the others get None."""
        state, is_first = self._state, self._ranks.number == 0
        with self._ranks.together(f"gathering {name!r}"):
            self._check_finite()
            if state.slab.is_whole or not state.has_planes(name):
                return np.asarray(state.held(name)) if is_first else None
            pieces = pieces_of(state.held(name), state.slab)
            pieces.pour(whole := np.empty(pieces.shape, pieces.dtype) if is_first else None)
            return whole

    def local(self, name: str) -> NDArray[Any]:
        """A new array of this rank's `planes` of a field. It needs no other rank."""
        state = self._state
        if state.has_planes(name):
            return own_planes(state.held(name), state.slab, state.slab.own)
        return np.asarray(state.held(name))

    def add(self, probe: Source | Receiver | AbsorbingLayer, /) -> None:
        """Adds a source, a receiver or an absorbing layer, from the next step on."""
        state = self._state
        with self._ranks.together("adding to a simulation"):
            if isinstance(probe, Source | Receiver):
                self._attached.add_probe(probe)
            elif isinstance(probe, AbsorbingLayer):
                self._attached.check_layer(probe, self._faces(state)[state.evolving[0]])
                if state.keep_whole(probe.velocity):
                    self._replan()
                self._attached.add_layer(probe)
            else:
                raise InputTypeError(
                    f"Expected a vk.Source, a vk.Receiver or a vk.AbsorbingLayer, "
                    f"not a {type(probe).__name__}."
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
        is_plain = every is None and callback is None and not progress and self._ranks.count == 1
        if is_plain and type(count) is int and count == 1:
            # A time loop's call, which on a small grid would spend more on the checks than on its step.
            self._run(1)
            if self._watched and self._steps - self._checked_at >= _UNCHECKED_SINGLE_STEPS:
                self._check_finite()
            return
        with self._ranks.together("stepping"):
            if checks.integer("count", count) < 0:
                raise InputError(f"A simulation cannot step backwards: count is {count}.")
            lacks_callback = callback is None and self._ranks.count == 1  # another rank may have one
            if every is not None and (lacks_callback or checks.integer("every", every) < 1):
                raise InputError("every is a number of steps, 1 or more, and needs a callback.")
            if callback is not None and not callable(callback):
                raise InputTypeError("callback must be a function that takes the simulation.")
            self._step(count, every or 1, callback, bool(progress) and self._ranks.number == 0)

    def _step(
        self, count: int, every: int, callback: Callable[["Simulation"], object] | None, shown: bool
    ) -> None:
        remaining = count
        longest = _UNCHECKED_STRETCH if self._watched or self._ranks.count > 1 else count
        if shown:
            longest = min(longest, self.fused * (count // (_PROGRESS_UPDATES * self.fused) + 1))
        with progress_bar("Stepping", count, shown) as advance:
            while remaining:
                stretch = min(remaining, longest, every - self._steps % every if callback else count)
                # One rank alone may have a callback, or show progress.
                taken = self._run(min(self._ranks.share(f"stepping to {self._steps + remaining}", stretch)))
                remaining -= taken
                if self._steps - self._checked_at >= _UNCHECKED_SINGLE_STEPS or (count > 1 and not remaining):
                    self._check_finite()
                if shown:
                    self.device.finish()
                    advance(taken)
                if callback and self._steps % every == 0:
                    callback(self)

    def _run(self, count: int) -> int:
        """Returns the steps taken: fewer after a Ctrl-C that the program's handler lets pass."""
        stepper, values, first = self._stepper, list(self._state.values.values()), self._steps
        hooks, is_alone = self._attached.hooks(), self._ranks.count == 1
        with HeldInterrupt() as interrupt, driver_errors():
            stepper.begin(values)
            try:
                # The neighbours count on every exchange of the stretch.
                while self._steps < first + count and not (interrupt.pressed and is_alone):
                    self._steps += stepper.advance(self._steps, first + count - self._steps, hooks)
            finally:
                stepper.end(values)
            if not is_alone:
                self._attached.add_up_traces()
        return self._steps - first

    def _check_finite(self) -> None:
        checked, self._checked_at = self._checked_at, self._steps
        if checked == self._steps or not self._watched:
            return
        if alarms := list(filter(None, self._ranks.share("checking for NaN", self._stepper.alarms.look()))):
            step, slot = min(alarms)
            raise NotFiniteError(
                f"{self._state.evolving[slot]} became NaN or overflowed in step {step + 1}. "
                "Check the time step, the coefficients and the sources."
            )

    @never_lost()
    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a checkpoint. An earlier one of that name is replaced only once the new one is whole."""
        from volkit.simulation.state import checkpoint

        with self._ranks.together("saving"):
            self._check_finite()
            for name in self._state.evolving if self._watched else ():
                if not np.isfinite([self[name].min(), self[name].max()]).all():
                    raise NotFiniteError(
                        f"{name} is not finite, so it is not saved over what may be a good run."
                    )
            plan = {"path": self.plan.path, "fused": self.fused}
            parts = self._state.contents(), self._attached.traces(), self._attached.memories()
            content = checkpoint.Checkpoint(self._identity(), plan, self._steps, *parts)
            if self._ranks.number == 0:
                checkpoint.write(expanded(path), content, overwrite)
            else:
                checkpoint.contribute(content)

    @never_lost()
    def restore(self, path: str | os.PathLike[str]) -> None:
        """Continues from a checkpoint of a simulation like this one. If that is refused, nothing changes."""
        from volkit.simulation.state import checkpoint

        state = self._state
        with self._ranks.together("reading a checkpoint"):
            readers = [layer.part_of for layer in self._attached.layers]
            content = checkpoint.read(expanded(path), self._identity(), state.part_of, readers)
            self._ranks.agree("the checkpoint's step", content.steps)
        with self._ranks.together("restoring"), HeldInterrupt():
            for name, value in content.values.items():
                state.set(name, value)
            self._attached.recall(content.traces, content.layers)
            self._steps = self._checked_at = content.steps
            self._fuse = content.plan["fused"]
            self._stepper = self._make_stepper(content.plan["path"])

    def _identity(self) -> dict[str, Any]:
        """In the user's own terms, so that it outlasts changes in how volkit traces and emits."""
        from volkit.simulation.state import checkpoint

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
                for name, (rules, constants) in self._faces(state).items()
            },
            **self._attached.identity(),
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} after {self._steps} steps, on {self.device.name}>"


def _listed(probes: Any) -> list[Any]:
    return [probes] if isinstance(probes, Probe) else list(probes or ())
