// Carries light through one plane of the light volume, along four directions at once: one in each part of a float4.
// Each comes from between the cells of the plane before, which blurs shadows more the farther they fall.

#include "common/vectors.cl"

__kernel FLATTEN void light_sweep(
    const __global float *restrict depths, const __global float4 *restrict before, __global float4 *restrict after,
    __global float *restrict arriving, const __global float4 *restrict weights, int2 plane_size, int2 strides,
    int plane_start, int is_first, float half_length, float recovery)
{
    const int u = get_global_id(0), v = get_global_id(1);
    if (u >= plane_size.x || v >= plane_size.y)
        return;
    // The outermost cells are empty, so they stay fully lit.
    float4 light = 1;
    if (!is_first && u > 0 && v > 0 && u < plane_size.x - 1 && v < plane_size.y - 1) {
        light = 0;
        #pragma unroll
        for (int i = 0; i < 9; i++)
            light += weights[i] * before[(v + i / 3 - 1) * plane_size.x + u + i % 3 - 1];
    }
    const int cell = plane_start + u * strides.x + v * strides.y;
    const float depth = depths[cell], to_centre = depth > 0 ? native_exp(-depth * half_length) : 1;
    arriving[cell] += 0.25f * to_centre * (light.x + light.y + light.z + light.w);
    light *= to_centre * to_centre;
    // Denormal numbers would slow a CPU.
    after[v * plane_size.x + u] = light + (recovery + 1e-12f) * (1 - light);
}
