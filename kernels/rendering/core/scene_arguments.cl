// These are the first parameters of each kernel that sees a scene. raycasting/prepared_scene.py gives their values.
VOXELS voxels0, VOXELS voxels1, VOXELS voxels2, VOXELS voxels3, LIGHT_CELLS light_cells,
const __global float4 *restrict colours, const __global float4 *restrict integrals,
const __global float2 *restrict extinctions, const __global float2 *restrict ranges,
const __global uint *restrict distance_map, const __global uint *restrict distance_map_above,
const __global uint *restrict distance_map_below, const __global float4 *restrict planes,
const __global LABEL *restrict labels, const __global float4 *restrict label_colours, const View whole_view,
