// The first arguments of each kernel that sees a scene. rendering/stage.py gives them.
VOXELS voxels0, VOXELS voxels1, VOXELS voxels2, VOXELS voxels3, LIGHT_CELLS light_cells,
const __global float4 *restrict colours, const __global float4 *restrict integrals,
const __global float2 *restrict extinctions, const __global float2 *restrict ranges,
const __global uint *restrict clearances, const __global uint *restrict clearances_above,
const __global uint *restrict clearances_below, const __global float4 *restrict planes,
const __global LABEL *restrict labels, const __global float4 *restrict label_colours, const View whole_view,
