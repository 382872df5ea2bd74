// Brings WIDE voxels (32- and 64-bit integers, float64) to float32 without losing their contrast.

#include "common/vectors.cl"

#if FIND_EXTREMES

// Finds the finite extremes of each run of voxels, from which the host chooses an offset and a scale.
__kernel FLATTEN void to_float32(const __global WIDE *voxels, __global WIDE *extremes, ulong count, ulong run)
{
    const ulong first = get_global_id(0) * run;
    if (first >= count)
        return;
    WIDE least = voxels[first], greatest = least;
    for (ulong i = first; i < min(first + run, count); i++) {
        const WIDE value = voxels[i];
        if (value - value == 0) {
            least = least - least == 0 && least < value ? least : value;
            greatest = greatest - greatest == 0 && greatest > value ? greatest : value;
        }
    }
    extremes[2 * get_global_id(0)] = least;
    extremes[2 * get_global_id(0) + 1] = greatest;
}

#else

__kernel FLATTEN void to_float32(const __global WIDE *voxels, __global float *converted, ulong count, WIDE offset, int exponent)
{
    const size_t i = get_global_id(0);
    if (i >= count)
        return;
#if USES_FP64
    converted[i] = ldexp(voxels[i] - offset, -exponent);
#else
    converted[i] = (voxels[i] < offset ? -1.0f : 1.0f) * abs_diff(voxels[i], offset);
#endif
}

#endif
