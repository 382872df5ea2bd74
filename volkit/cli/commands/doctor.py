"""`volkit doctor` tests each part of the installation, and names the fix for each failure."""

import importlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import click

import volkit as vk
from volkit.cli import options
from volkit.cli.output import echo
from volkit.errors import DeviceError, FileError, VolkitError

_PACKAGES = "numpy", "pyopencl", "h5py", "hdf5plugin", "skimage", "cmap", "PIL", "platformdirs", "tifffile"


@click.command()
@options.device_options
def doctor(**params: object) -> None:
    """Find what is wrong with this installation, and name the fix."""
    healthy = _run_check("packages", _check_packages)
    if _run_check("device", lambda: repr(options.device_from(params))[len("<Device ") : -1]):
        from volkit.opencl.devices import selection

        for failure in selection.failures():
            echo(f"note  left out: {failure}")
        device = options.device_from(params)
        healthy &= _run_check("stencils", partial(_check_stencils, device))
        healthy &= _run_check("rendering", partial(_check_rendering, device))
        _run_check("kernel cache", _check_cache, required=False)
        for front in ("window", "panel"):
            _run_check(front, partial(_check_window, device, front), required=False)
    else:
        healthy = False
    sys.exit(0 if healthy else 1)


def _run_check(topic: str, check: Callable[[], str], required: bool = True) -> bool:
    """Prints a check's outcome, and returns whether it passed. Unless `required`, a failure is a note."""
    try:
        echo(f"ok    {topic}: {check()}")
    except (VolkitError, ImportError) as error:
        echo(f"{'FAIL' if required else 'note'}  {topic}: {error}")
        return False
    return True


def _check_packages() -> str:
    for name in _PACKAGES:
        try:
            importlib.import_module("volkit.opencl.drivers.driver" if name == "pyopencl" else name)
        except (ImportError, OSError) as error:
            raise VolkitError(f"{name} does not import ({error}). Install volkit again with pip.") from error
    return f"volkit {vk.__version__} on Python {sys.version.split()[0]}"


def _check_stencils(device: "vk.Device") -> str:
    import numpy as np

    data = np.random.default_rng(0).random((5, 7, 19), np.float32)
    expected = np.roll(data, (1, -1, 1), (0, 1, 2)) + data
    shift = vk.stencil(lambda u: u[-1, 1, -1] + u)
    paths = [
        path
        for path in ("image", "local", "buffer")
        if shift.plan(data, path=path, device=device).path == path
    ]
    for path in paths:
        if not np.allclose(shift(data, boundary="wrap", path=path, device=device), expected):
            raise DeviceError(
                f"The {path!r} path gives wrong results. Update the driver, or avoid that path."
            )
    return f"right on {', '.join(paths)}"


def _check_rendering(device: "vk.Device") -> str:
    import numpy as np

    ramp = np.broadcast_to(np.array([0, 100, 200, 255], np.uint8)[:, None], (4, 4, 4))
    renderer = vk.Renderer(ramp, device)
    picture = renderer.render(size=(9, 9), mode="mean", clim=(0, 255), camera=vk.Camera(0, 0, fov=0))
    if abs(int(picture[4, 4, 0]) - ramp.mean()) > 3:
        raise DeviceError(
            f"The {renderer.path!r} path gives wrong pictures. Update the driver, or use --path."
        )
    return f"right on {renderer.path}"


def _check_cache() -> str:
    from volkit.opencl.programs import disk_cache

    folder = disk_cache.KERNELS.folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FileError(
            f"{folder} is not writable, so every start builds anew. Set VOLKIT_CACHE_DIR."
        ) from error
    return str(folder)


def _check_window(device: "vk.Device", front: str) -> str:
    import numpy as np

    voxels = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    vk.view(voxels, size=(64, 64), mode="mean", device=device, block=False, front=front).close()
    return "opens"
