"""Builds the kernels that follow a step, for a field's type and form."""

import numpy as np

from volkit import kernels
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage


def quad_kernel(storage: Storage, file: str, name: str, stage: str, **constants: object) -> Kernel:
    """`stage` is defined in the source. Only "UNSTAGE" may write an image, and it cannot read that one."""
    real = "double" if storage.dtype == np.float64 else "float"
    head = kernels.FP64 * (real == "double")
    constants |= {stage: 1, "real": real, "real4": f"{real}4"}
    if storage.form is MemoryLayout.IMAGE:
        head += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n" * (stage == "UNSTAGE")
        access = "write" if stage == "UNSTAGE" else "read"
        constants |= {"IMAGES": 1, "USES_IMAGES": 1, "FIELD": f"__{access}_only image3d_t"}
        constants["SOURCE"] = "__read_only image3d_t"
    else:
        pointer = f"__global {C_TYPES[storage.dtype.name]} *"
        constants |= {"FIELD": pointer, "SOURCE": f"const {pointer}"}
        constants |= {"HALVES": 1} if storage.dtype == np.float16 else {}
    parts = map(kernels.load, ("vectors", "quads", file))
    return storage.runtime.kernel("\n".join([head, kernels.defines(**constants), *parts]), name)
