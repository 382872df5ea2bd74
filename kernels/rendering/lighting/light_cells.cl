// Packs the light that arrives at each cell, as light_lookup.cl reads it.

#include "common/vectors.cl"

#define OPEN_SKY 3.6f   // of six sweeps, what reaches a flat and open surface
#define KEY_OCCLUDED 0.8f  // without shadows, how much of the key light occlusion can take

INLINE uint packed(const __global float *sun, const __global float *sky, uint i, int has_sun, int has_sky)
{
    const float open = has_sky ? fmin(sky[i] / OPEN_SKY, 1.0f) : 1, around = open * open;
    const float key = has_sun ? fmin(sun[i], 1.0f) * (0.5f + 0.5f * open) : 1 - KEY_OCCLUDED * (1 - around);
    return (uint)(255 * key + 0.5f) | (uint)(255 * around + 0.5f) << 16;
}

__kernel FLATTEN void light_cells(const __global float *sun, const __global float *sky, __global uint *cells, uint count,
                                  uint row, int has_sun, int has_sky)
{
    const uint i = get_global_id(0);
    if (i < count)
        cells[i] = packed(sun, sky, i, has_sun, has_sky) | packed(sun, sky, min(i + row, count - 1), has_sun, has_sky) << 8;
}
