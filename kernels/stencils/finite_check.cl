// The finite check: notes, for each output, the earliest step that wrote NaN or an infinity.

#include "stencils/types.cl"

// Only the box `own` counts, since an MPI rank's ghosts and a row's padding may hold anything. It has the first index and the end
// of z, of y and of x.
#define FINITE_CHECK __global uint *restrict first_bad_steps, int8 own, uint step_number

#define NOTE_BAD_STEP(row, output) \
    if (z >= own.s0 && z < own.s1 && (row) >= own.s2 && (row) < own.s3) atomic_min(&first_bad_steps[output], step_number)

#if LANES == 1
#define CHECK_FINITE(value, row, x, output) if (!isfinite(value) && (x) >= own.s4 && (x) < own.s5) NOTE_BAD_STEP(row, output)
#else
INLINE real lane_sum(vec value)
{
#if LANES == 8
    const real2 pair = (value.lo + value.hi).lo + (value.lo + value.hi).hi;
#else
    const real2 pair = value.lo + value.hi;
#endif
    return pair.x + pair.y;
}

#define CHECK_FINITE(value, row, x, output)                                                                 \
    if (UNLIKELY(!(fabs(lane_sum(value)) < INFINITY))                                                       \
        && any(~isfinite(value) & to_mask((LANE_OFFSETS >= own.s4 - (x)) & (LANE_OFFSETS < own.s5 - (x))))) \
        NOTE_BAD_STEP(row, output)
#endif
