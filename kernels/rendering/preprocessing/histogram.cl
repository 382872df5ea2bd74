// Counts finite values in BINS bins from `low` to `high`, with one bin more on each side for the rest.
// Two last entries get the extremes within the window, as keys that order like the floats.

#include "common/vectors.cl"

#define ENTRIES (BINS + 4)
#define NEGATED_LEAST (BINS + 2)
#define GREATEST (BINS + 3)

INLINE uint ordered(float value) { return as_int(value) < 0 ? ~as_uint(value) : as_uint(value) | 0x80000000u; }

__kernel FLATTEN void histogram(
    const __global float *values, __global uint *totals, uint count, float low, float high, float scale)
{
    __local uint counts[ENTRIES];
    for (int i = get_local_id(0); i < ENTRIES; i += get_local_size(0))
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    float least = INFINITY, greatest = -INFINITY;
    const uint first = get_global_id(0) * RUN;
    for (uint i = first; i < min(first + RUN, count); i++) {
        const float value = values[i];
        if (!isfinite(value))
            continue;
        int bin = value < low ? 0 : BINS + 1;
        if (value >= low && value <= high) {
            // Both are halved first, since their difference can overflow.
            bin = 1 + (int)fmin((0.5f * value - 0.5f * low) * scale, BINS - 1.0f);
            least = fmin(least, value);
            greatest = fmax(greatest, value);
        }
        atomic_inc(&counts[bin]);
    }
    atomic_max(&counts[NEGATED_LEAST], ordered(-least));
    atomic_max(&counts[GREATEST], ordered(greatest));
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = get_local_id(0); i < ENTRIES; i += get_local_size(0)) {
        if (i >= NEGATED_LEAST)
            atomic_max(&totals[i], counts[i]);
        else if (counts[i])
            atomic_add(&totals[i], counts[i]);
    }
}
