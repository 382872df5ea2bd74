// The finite check: notes, for each output, the earliest step that wrote NaN or an infinity.

#include "stencils/types.cl"

// Only `own_planes` count, since the ghost planes of an MPI rank may hold anything.
#define FINITE_CHECK __global uint *restrict first_bad_steps, int2 own_planes, uint step_number

#define NOTE_BAD_STEP(row, output) \
    if (z >= own_planes.x && z < own_planes.y && (uint)(row) < (uint)ny) atomic_min(&first_bad_steps[output], step_number)

#if LANES == 1
#define CHECK_FINITE(value, row, x, output) if (!isfinite(value) && (x) < nx) NOTE_BAD_STEP(row, output)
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

// A row's padding may hold anything.
#define CHECK_FINITE(value, row, x, output)                                                                         \
    if (UNLIKELY(!(fabs(lane_sum(value)) < INFINITY)) && (x) >= 0 && any(~isfinite(value) & to_mask(LANE_OFFSETS < nx - (x)))) \
        NOTE_BAD_STEP(row, output)
#endif
