"""3D stencils and stereo volume rendering on OpenCL. Names load on first use."""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from typing import TYPE_CHECKING

from volkit.host import mpi_abort as _aborting

if TYPE_CHECKING:
    from volkit.datasets.opening import open as open
    from volkit.datasets.volume import Volume as Volume
    from volkit.datasets.writing.series import SeriesWriter as SeriesWriter
    from volkit.datasets.writing.writer import save as save
    from volkit.errors import VolkitError as VolkitError
    from volkit.opencl.devices.device import Device as Device
    from volkit.opencl.devices.device import devices as devices
    from volkit.opencl.field import Field as Field
    from volkit.rendering.renderer import Renderer as Renderer
    from volkit.rendering.renderer import render as render
    from volkit.rendering.scene.camera import Camera as Camera
    from volkit.rendering.scene.layer import Layer as Layer
    from volkit.rendering.scene.planes import Plane as Plane
    from volkit.rendering.scene.scene import Scene as Scene
    from volkit.rendering.scene.stereo import Stereo as Stereo
    from volkit.simulation.attachments.pml import AbsorbingLayer as AbsorbingLayer
    from volkit.simulation.attachments.sources_and_receivers import Receiver as Receiver
    from volkit.simulation.attachments.sources_and_receivers import Source as Source
    from volkit.simulation.simulation import Simulation as Simulation
    from volkit.stencils.stencil import stencil as stencil
    from volkit.stencils.tracing.tracer import index as index
    from volkit.stencils.tracing.tracer import is_uniform as is_uniform
    from volkit.stencils.tracing.tracer import step_index as step_index
    from volkit.viewers.viewer import view as view

__version__ = "0.1.0"

# Where git makes no symbolic links, plain files stand for those to the subpackages beside this folder.
if _Path(__file__).with_name("kernels").is_file():
    __path__.append(str(_Path(__file__).parents[1]))

_HOMES = {
    "AbsorbingLayer": "simulation.attachments.pml",
    "Camera": "rendering.scene.camera",
    "Device": "opencl.devices.device",
    "Field": "opencl.field",
    "Layer": "rendering.scene.layer",
    "Plane": "rendering.scene.planes",
    "Receiver": "simulation.attachments.sources_and_receivers",
    "Renderer": "rendering.renderer",
    "Scene": "rendering.scene.scene",
    "SeriesWriter": "datasets.writing.series",
    "Simulation": "simulation.simulation",
    "Source": "simulation.attachments.sources_and_receivers",
    "Stereo": "rendering.scene.stereo",
    "VolkitError": "errors",
    "Volume": "datasets.volume",
    "devices": "opencl.devices.device",
    "index": "stencils.tracing.tracer",
    "is_uniform": "stencils.tracing.tracer",
    "open": "datasets.opening",
    "render": "rendering.renderer",
    "save": "datasets.writing.writer",
    "stencil": "stencils.stencil",
    "step_index": "stencils.tracing.tracer",
    "view": "viewers.viewer",
}

__all__ = ["fd", "models", "ndimage", *_HOMES]

# One rank may fail as early as in opening its input.
if _aborting.is_launched():
    _aborting.end_job_on_errors()


def __getattr__(name: str) -> object:
    if name in ("fd", "models", "ndimage"):
        return _import_module(f"volkit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'volkit' has no attribute {name!r}")
    value = globals()[name] = getattr(_import_module(f"volkit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
