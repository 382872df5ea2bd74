// The finite check: notes, for each output, the earliest step that wrote NaN or an infinity.

#include "stencils/types.cl"

INLINE real lane_sum(vec value)
{
#if LANES == 8
    const real2 pair = (value.lo + value.hi).lo + (value.lo + value.hi).hi;
#else
    const real2 pair = value.lo + value.hi;
#endif
    return pair.x + pair.y;
}

// Only the first `valid` lanes lie in the grid; a row's padding may hold anything.
INLINE void check_finite(vec value, int valid, __global uint *first_bad_steps, int output, uint step_number)
{
    if (UNLIKELY(!(fabs(lane_sum(value)) < INFINITY)) && any(~isfinite(value) & to_mask(LANE_OFFSETS < valid)))
        atomic_min(&first_bad_steps[output], step_number);
}
