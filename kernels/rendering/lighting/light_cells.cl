// Packs the light that arrives at each cell, as light_lookup.cl reads it.

#include "common/vectors.cl"

#define UNOCCLUDED 3.6f  // the sum of the six ambient sweeps at a flat surface that nothing occludes
#define KEY_OCCLUDED 0.8f  // without shadows, how much of the key light occlusion can take

INLINE uint packed(const __global float *key_light, const __global float *ambient_light, uint i, int has_key, int has_ambient)
{
    const float open = has_ambient ? fmin(ambient_light[i] / UNOCCLUDED, 1.0f) : 1, around = open * open;
    const float key = has_key ? fmin(key_light[i], 1.0f) * (0.5f + 0.5f * open) : 1 - KEY_OCCLUDED * (1 - around);
    return (uint)(255 * key + 0.5f) | (uint)(255 * around + 0.5f) << 16;
}

__kernel FLATTEN void light_cells(const __global float *key_light, const __global float *ambient_light, __global uint *cells, uint count,
                                  uint row, int has_key, int has_ambient)
{
    const uint i = get_global_id(0);
    if (i < count)
        cells[i] = packed(key_light, ambient_light, i, has_key, has_ambient) | packed(key_light, ambient_light, min(i + row, count - 1), has_key, has_ambient) << 8;
}
