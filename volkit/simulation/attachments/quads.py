"""Builds the kernels of the step hooks, which reach a field by quads: groups of four voxels along x."""

import numpy as np

from volkit import kernels
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage


def quad_kernel(storage: Storage, file: str, name: str, stage: str, **constants: object) -> Kernel:
    """Returns the kernel `name` of `file`, built for the type and layout of `storage`.

    `stage` is defined as a macro in the source. Only the stage "UNSTAGE" may write an image, and it cannot
    read that image.
    """
    real = "double" if storage.dtype == np.float64 else "float"
    constants |= {stage: 1, "real": real, "real4": f"{real}4", "USES_FP64": real == "double"}
    if storage.layout is MemoryLayout.IMAGE:
        access = "write" if stage == "UNSTAGE" else "read"
        constants |= {"USES_IMAGES": 1, "WRITES_IMAGES": stage == "UNSTAGE"}
        constants |= {"FIELD": f"__{access}_only image3d_t", "SOURCE": "__read_only image3d_t"}
    else:
        pointer = f"__global {C_TYPES[storage.dtype.name]} *"
        constants |= {"FIELD": pointer, "SOURCE": f"const {pointer}", "HALVES": storage.dtype == np.float16}
    return storage.runtime.kernel(kernels.source(file, constants), name)
