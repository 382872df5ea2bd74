"""Describes what a device can do, its driver's quirks, and the profiles that restrict it."""

import re
from dataclasses import dataclass, replace

from volkit.errors import DeviceError
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl

RESTRICTIONS = ("no-image-writes", "no-images", "legacy")


@dataclass(frozen=True)
class Capabilities:
    """A device's limits and features, with a flag for each driver quirk.

    Memory sizes are in bytes, work-group sizes in items, and `max_image_shape` is (z, y, x).
    """

    kind: str
    compute_units: int
    # This is a cautious guess, used only to cut work into short launches.
    operations_per_second: float
    memory: int
    max_alloc: int
    cache_size: int
    local_memory: int
    max_group: int
    max_group_shape: tuple[int, ...]
    images: bool
    image_writes: bool
    max_image_shape: tuple[int, int, int]
    max_image_reads: int
    max_image_writes: int
    fp64: bool
    # Kernels may store values of fewer than 32 bits.
    narrow_stores: bool
    # The compiler can round float32 division and square roots correctly.
    exact_division: bool
    # NVIDIA's compiler can be told how many registers an item may have.
    limits_registers: bool
    # NVIDIA takes inline PTX, with which the 32 items of a warp exchange values directly.
    warp_shuffles: bool
    # NVIDIA ignores OpenCL's `prefetch`, but fetches into its L2 cache when asked in PTX.
    ptx_prefetch: bool
    # NVIDIA imports memory that CUDA exports as a file descriptor, so both can use it.
    cuda_sharing: bool
    # Mapping a buffer is free, so transfers need no staging.
    shares_host_memory: bool
    # PoCL makes machine code at the first launch, or when a binary is asked for.
    compiles_at_launch: bool
    # PoCL builds one kernel at a time in a process, and Oclgrind may crash if it is asked for two.
    builds_serially: bool
    # PoCL lists one-channel half-float images, but reads wrong values from them.
    misreads_one_channel_halves: bool
    # PoCL allocates at first use, and aborts if it cannot, unless it is asked for host memory.
    aborts_when_full: bool
    # A GPU that is built into the processor has no memory of its own.
    is_integrated: bool = False
    # Buffers have guard zones, and kernels have bounds checks.
    checked: bool = False

    @property
    def is_cpu(self) -> bool:
        return self.kind == "cpu"

    @property
    def has_unified_memory(self) -> bool:
        """Whether the device's allocations come out of the host's memory."""
        return self.is_cpu or self.is_integrated

    def restricted(self, profile: str | None, max_alloc: int | None, checked: bool) -> "Capabilities":
        """Returns what is left under a profile from `RESTRICTIONS`, an allocation limit and bounds checks."""
        result = replace(self, max_alloc=min(self.max_alloc, max_alloc or self.max_alloc))
        if profile is not None:
            result = replace(result, image_writes=False, images=self.images and profile == "no-image-writes")
        if profile == "legacy":
            result = replace(
                result,
                fp64=False,
                warp_shuffles=False,
                ptx_prefetch=False,
                cuda_sharing=False,
                narrow_stores=False,
                max_group=min(self.max_group, 256),
                local_memory=min(self.local_memory, 16 << 10),
                max_alloc=min(result.max_alloc, 256 << 20),
            )
        if checked:
            # Neither an image nor CUDA's memory has room for guard zones.
            result = replace(result, checked=True, images=False, image_writes=False, cuda_sharing=False)
        return result

    def check_source(self, source: str) -> None:
        """Refuses a program that uses what the device lacks, even where the real driver would take it."""
        code = re.sub(r"//.*", "", source)
        for present, feature, pattern in (
            (self.images, "images", r"\bimage[123]d_t\b"),
            (self.image_writes, "3D image writes", r"write_only\s+image3d_t"),
            (self.fp64, "float64", r"\bdouble\d*\b"),
            (self.narrow_stores, "stores under 32 bits", r"(?<!const )__global (u?char|u?short|half)\d* \*"),
        ):
            if not present and re.search(pattern, code):
                raise DeviceError(f"This kernel needs {feature}, which the device lacks.")


def query(device: cl.Device) -> Capabilities:
    """Returns the capabilities that the driver claims for a device."""
    kind = driver.kind_of(device)
    extensions = device.extensions.split()
    lanes = 4 if kind == "cpu" else 16
    takes_ptx = "cl_nv_device_attribute_query" in extensions and device.compute_capability_major_nv >= 5
    return Capabilities(
        kind=kind,
        compute_units=device.max_compute_units,
        operations_per_second=device.max_compute_units * max(device.max_clock_frequency, 500) * 1e6 * lanes,
        memory=device.global_mem_size,
        max_alloc=device.max_mem_alloc_size,
        cache_size=device.global_mem_cache_size,
        local_memory=device.local_mem_size,
        max_group=device.max_work_group_size,
        max_group_shape=tuple(device.max_work_item_sizes),
        images=bool(device.image_support),
        image_writes=bool(device.image_support) and "cl_khr_3d_image_writes" in extensions,
        max_image_shape=(device.image3d_max_depth, device.image3d_max_height, device.image3d_max_width),
        max_image_reads=device.max_read_image_args,
        max_image_writes=device.max_write_image_args,
        fp64="cl_khr_fp64" in extensions,
        narrow_stores="cl_khr_byte_addressable_store" in extensions or "OpenCL 1.0" not in device.version,
        exact_division=bool(device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        limits_registers="cl_nv_compiler_options" in extensions,
        warp_shuffles=takes_ptx,
        ptx_prefetch=takes_ptx,
        cuda_sharing=takes_ptx
        and {"cl_khr_external_memory_opaque_fd", "cl_khr_device_uuid"} <= {*extensions},
        shares_host_memory=kind == "cpu",
        compiles_at_launch=driver.is_pocl(device),
        builds_serially=driver.is_pocl(device) or kind == "simulator",
        misreads_one_channel_halves=driver.is_pocl(device),
        aborts_when_full=driver.is_pocl(device) and kind == "cpu",
        is_integrated=kind != "cpu" and bool(device.host_unified_memory),
    )
