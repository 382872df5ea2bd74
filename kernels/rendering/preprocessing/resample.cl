// Resamples a box of one grid from the voxels of another. The box's voxel (x, y, z) lies at `corner` plus that many of
// each step, counted in the source's voxels. Where the source has none, it is NaN, or with NEAREST 0.

#include "rendering/sampling/voxels.cl"

// If the spacings have a ratio such as 2, centres fall exactly between two voxels. This bias settles the tie.
#define BIAS 0x1p-10f

#define AT(column, row, plane) (((size_t)(plane) * size.y + (row)) * size.x + (column))

#ifndef NEAREST
// A voxel that has no weight must not pass on its NaN.
INLINE float between(float low, float high, float share)
{
    return share < BIAS ? low : share > 1 - BIAS ? high : low + share * (high - low);
}

#define ALONG_X(y, z) between(VOXEL_AT(source, AT(low.x, y, z)), VOXEL_AT(source, AT(high.x, y, z)), share.x)
#define ALONG_Y(z) between(ALONG_X(low.y, z), ALONG_X(high.y, z), share.y)
#endif

__kernel FLATTEN void resample(
    const __global VOXEL *restrict source, int4 size, __global RESULT *restrict target, int4 extent,
    float4 corner, float4 step_x, float4 step_y, float4 step_z)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= extent.x || y >= extent.y)
        return;
    const float4 place = corner + (float)x * step_x + (float)y * step_y + (float)z * step_z;
    const int4 nearest = convert_int4(floor(place + (0.5f + BIAS)));
    const bool is_inside = all(nearest.xyz >= 0) && all(nearest.xyz < size.xyz);
#ifdef NEAREST
    const RESULT value = is_inside ? source[AT(nearest.x, nearest.y, nearest.z)] : 0;
#else
    const float4 inner = fmin(fmax(place, (float4)(0)), convert_float4(size - 1)), share = inner - floor(inner);
    const int4 low = convert_int4(inner), high = min(low + 1, size - 1);
    const RESULT value = is_inside ? between(ALONG_Y(low.z), ALONG_Y(high.z), share.z) : NAN;
#endif
    target[((size_t)z * extent.y + y) * extent.x + x] = value;
}
