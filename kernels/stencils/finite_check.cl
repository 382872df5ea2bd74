// The finite check: notes, for each output, the earliest step that wrote NaN or an infinity.

#include "stencils/types.cl"

// Only the box `own` counts, since an MPI rank's ghosts and a row's padding may hold anything. It has the first index and the end
// of z, of y and of x. Tests along y and x take registers, so they are left out unless it CUTS_PLANES.
#define FINITE_CHECK __global uint *restrict first_bad_steps, int8 own, uint step_number

#define NOTE_BAD_STEP(row, output) \
    if (z >= own.s0 && z < own.s1 && (CUTS_PLANES ? (row) >= own.s2 && (row) < own.s3 : (uint)(row) < (uint)ny)) \
        atomic_min(&first_bad_steps[output], step_number)

#if LANES == 1
#define CHECK_FINITE(value, row, x, output) if (!isfinite(value) && (CUTS_PLANES ? (x) >= own.s4 && (x) < own.s5 : (x) < nx)) NOTE_BAD_STEP(row, output)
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

#if CUTS_PLANES
#define IS_OWN(x) ((LANE_OFFSETS >= own.s4 - (x)) & (LANE_OFFSETS < own.s5 - (x)))
#else
#define IS_OWN(x) (LANE_OFFSETS < nx - (x))
#endif

#define CHECK_FINITE(value, row, x, output) \
    if (UNLIKELY(!(fabs(lane_sum(value)) < INFINITY)) && (x) >= 0 && any(~isfinite(value) & to_mask(IS_OWN(x)))) \
        NOTE_BAD_STEP(row, output)
#endif
