// Notes the earliest step, counted as `lap`, that wrote a value which is not finite.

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
INLINE void watch(vec value, int valid, __global uint *alarms, int output, uint lap)
{
    if (RARELY(!(fabs(lane_sum(value)) < INFINITY)) && any(~isfinite(value) & to_mask(LANE_OFFSETS < valid)))
        atomic_min(&alarms[output], lap);
}
