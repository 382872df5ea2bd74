// Trilinear interpolation from a buffer, for GPUs.

#include "rendering/core/lanes.cl"
#include "rendering/sampling/voxels.cl"

#define VOXELS const __global VOXEL *

INLINE float sample(VOLUME, Vec3 at)
{
    const float3 p = clamp((float3)(at.x, at.y, at.z) - 0.5f, (float3)(0), convert_float3(size - 1));
    const int3 cell = convert_int3(p), next = min(cell + 1, size - 1) - cell;
    const float3 f = p - convert_float3(cell);
    const OFFSET near = ((OFFSET)cell.z * size.y + cell.y) * size.x + cell.x;
    const OFFSET far = near + (OFFSET)next.z * size.y * size.x, up = next.y * size.x;
#define ALONG_X(i) LERP(VOXEL_AT(voxels, i), VOXEL_AT(voxels, i + next.x), f.x)
    const float a = ALONG_X(near), b = ALONG_X(near + up), c = ALONG_X(far), d = ALONG_X(far + up);
    const float front = LERP(a, b, f.y), back = LERP(c, d, f.y);
    return LERP(front, back, f.z);
}

#include "rendering/sampling/central_differences.cl"
