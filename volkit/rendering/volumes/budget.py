"""How much memory a picture's voxels may take, and whether a volume fits in that."""

import math
import re
from functools import cached_property

from volkit import checks
from volkit.datasets.volume_internals import is_in_memory, narrowest_voxel_bytes
from volkit.errors import InputError
from volkit.host import resources
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rendering.volumes.inputs import Inputs

FILTER_BYTES = 12  # for each voxel, in the float32 copies that a prefilter or a cubic spline goes through

_LEAST = 1_000_000  # bytes; a smaller budget has probably lost its unit
_HOST_SHARE, _DEVICE_SHARE = 0.6, 0.7
_ALWAYS_FITS = 64 << 20
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def checked_bytes(what: str, size: object) -> int:
    """Returns a size in bytes, from a number or from text such as "4G", "500 MB" or "1.5GiB"."""
    if isinstance(size, str) and (found := _SIZE.fullmatch(size)):
        power = " kmgt".index((found[2] or " ").lower())
        return int(float(found[1]) * (1024 if found[3] else 1000) ** power)
    if not checks.is_number(size):
        raise InputError(f"{what} is a number of bytes, or a size such as 500M or 8G; not {size!r}.")
    return int(checks.finite(what, size))


class Budget:
    """The bytes that voxels may take on the host and on the device, or on both if they share their memory."""

    def __init__(self, capabilities: Capabilities, memory: object) -> None:
        self._capabilities, self.given = (
            capabilities,
            None if memory is None else checked_bytes("memory", memory),
        )
        if self.given is not None and self.given < _LEAST:
            raise InputError(
                f"memory is {self.given} bytes, too little for a picture. Give a unit, as in 8G."
            )

    @cached_property
    def host(self) -> int:
        return self.given or int(_HOST_SHARE * resources.available_memory())

    @property
    def device(self) -> int:
        return min(self.given or self._capabilities.memory, int(_DEVICE_SHARE * self._capabilities.memory))

    @property
    def room(self) -> int:
        """The bytes for host and device together.

        Free memory varies, so the default is rounded down to a power of two, and the same levels are chosen
        each time.
        """
        least = min(self.host, self.device)
        return least if self.given else 1 << (least.bit_length() - 1)

    def fits(self, given: Inputs, as_image: bool, is_filtered: bool) -> bool:
        """Returns whether all volumes can be on the device at once. The host reads one channel at a time."""
        voxels, widths = math.prod(given.volumes[0].shape), list(map(narrowest_voxel_bytes, given.volumes))
        if len({each.dtype for each in given.channels}) > 1:
            widths = [max(width, 4) for width in widths]
        if voxels * max(*(min(width, 4) for width in widths), 4 * is_filtered) > self._capabilities.max_alloc:
            return False
        resident = [min(width, 4) for width in widths]
        # An image is made from a buffer.
        device = voxels * (
            sum(resident) + as_image * max(resident) + is_filtered * FILTER_BYTES * len(given.channels)
        )
        host = voxels * max(
            width * (not is_in_memory(volume)) + 4 * (width > 4)
            for volume, width in zip(given.volumes, widths, strict=True)
        )
        host += device * self._capabilities.has_unified_memory
        return device <= self.device and ((self.given is None and host < _ALWAYS_FITS) or host <= self.host)
