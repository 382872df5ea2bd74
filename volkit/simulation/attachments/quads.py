"""Builds the kernels of the step hooks, which reach a field by quads: groups of four voxels along x."""

import numpy as np

from volkit import kernels
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage


def quad_kernel(
    storage: Storage, file: str, name: str, stage: str, real: np.dtype, **constants: object
) -> Kernel:
    """Returns the kernel `name` of `file`, built for grids like `storage` and for arithmetic in `real`.

    `stage` is defined as a macro in the source. Only the stage "UNSTAGE" may write an image, and it cannot
    read that image. A field of integers can only be read.
    """
    element, is_float = C_TYPES[storage.dtype.name], storage.dtype.kind == "f"
    constants |= {
        stage: 1,
        "real": C_TYPES[real.name],
        "real4": f"{C_TYPES[real.name]}4",
        "USES_FP64": real == np.float64,
    }
    constants |= {"TO_REAL4": "" if storage.dtype == real else f"convert_{C_TYPES[real.name]}4"}
    if storage.layout is MemoryLayout.IMAGE:
        access, suffix = (
            "write" if stage == "UNSTAGE" else "read",
            {"f": "f", "i": "i"}.get(storage.dtype.kind, "ui"),
        )
        constants |= {
            "USES_IMAGES": 1,
            "WRITES_IMAGES": stage == "UNSTAGE",
            "READ_IMAGE": f"read_image{suffix}",
        }
        constants |= {"FIELD": f"__{access}_only image3d_t", "SOURCE": "__read_only image3d_t"}
    else:
        source = f"const __global {element} *"
        constants |= {"FIELD": source.removeprefix("const ") if is_float else source, "SOURCE": source}
        constants |= {"HALVES": storage.dtype == np.float16, "QUAD": f"{element}4"}
    return storage.runtime.kernel(kernels.source(file, constants), name)
