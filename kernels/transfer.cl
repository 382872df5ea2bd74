// From values to colour and extinction. All colours are linear, and extinction is natural, over one unit.

// `table` is the channel's number; for its slices, that plus CHANNELS.
INLINE Triple colour_of(const View *view, const Tables *tables, int c, int table, floats value)
{
    const float4 lookups = view->channels[c].lookups;
    const ints entry = TO_INTS(within((value - lookups.x) * lookups.y, 0, COLOURS - 1) + 0.5f);
    return gather(tables->colours, table * COLOURS + entry).first;
}

INLINE floats table_place(const View *view, int c, floats value)
{
    return (value - view->channels[c].lookups.z) * view->channels[c].lookups.w;
}

// Each entry holds its value and the rise to the next.
INLINE floats extinction_of(const View *view, const Tables *tables, int c, floats value)
{
    const floats at = within(table_place(view, c, value), 0, TABLE_SIZE - 1);
    const ints entry = TO_INTS(at);
#define EXTINCTION(i) tables->extinctions[c * TABLE_SIZE + i]
    const float_pairs found = (float_pairs)(EACH_LANE(EXTINCTION, entry));
    return found.even + found.odd * (at - TO_FLOATS(entry));
}

// Pre-integration: between two samples the value is taken to change linearly, and the transfer function is
// integrated over all that it passes. A Level is one end, with the integrals of extinction, and of extinction
// times place, from the table's start. Beyond the table, extinction stays as at its ends.
typedef struct { floats value, extinction, area, moment; } Level;

#define FARTHEST_PLACE 1e15f  // so that moments stay finite

INLINE Level level_of(const View *view, const Tables *tables, int c, floats value)
{
    const floats place = within(table_place(view, c, value), -FARTHEST_PLACE, FARTHEST_PLACE), at = within(place, 0, TABLE_SIZE - 1);
    const ints entry = TO_INTS(at);
    const Gathered found = gather(tables->integrals, c * TABLE_SIZE + entry);
    const floats start = TO_FLOATS(entry), extinction = found.first.x + found.first.y * (at - start);
    const floats area = 0.5f * (place - start) * (found.first.x + extinction);
    const Level level = {value, extinction, found.first.z + area, found.last + 0.5f * area * (start + place)};
    return level;
}

INLINE ints may_absorb(Level a, Level b)
{
    return (a.area != b.area || a.extinction + b.extinction > 0) && IS_FINITE(b.value - a.value);
}

// The mean extinction from a to b, and in `centre` the share of the way at which it is centred.
INLINE floats extinction_between(const View *view, int c, Level a, Level b, floats *centre)
{
    const floats from = within(table_place(view, c, a.value), -FARTHEST_PLACE, FARTHEST_PLACE);
    const floats to = within(table_place(view, c, b.value), -FARTHEST_PLACE, FARTHEST_PLACE);
    // Over so few entries, the integrals differ by little more than their rounding.
    const ints is_short = ABS(within(to, 0, TABLE_SIZE) - within(from, 0, TABLE_SIZE)) < 2;
    const floats area = b.area - a.area, per_both = native_recip(area * (to - from));
    *centre = is_short ? (floats)(0.5f) : within((b.moment - a.moment - from * area) * per_both, 0, 1);
    return greater(is_short ? 0.5f * (a.extinction + b.extinction) : area * per_both * area, (floats)(0));
}

INLINE floats fifth_square(floats x)
{
    #pragma unroll
    for (int squaring = 0; squaring < 5; squaring++)
        x *= x;
    return x;
}

// 1 - exp(-depth), without the cancellation that would bias thin matter.
INLINE floats absorbed(floats depth)
{
#if LANES == 8
    // A CPU's exp is a long call.
    const floats x = lesser(depth, (floats)(32)) / 32;
    const floats left = fifth_square(1 - x * (1 - x * (0.5f - x * (1.0f / 6 - x * (1.0f / 24)))));
#else
    const floats left = native_exp(-depth);
#endif
    return depth < 0.125f ? depth * (1 - depth * (0.5f - depth * (1.0f / 6))) : 1 - left;
}

// The share of its opacity that matter has at this slope.
INLINE floats slope_weight(const View *view, int c, Triple slope)
{
    return lesser(native_sqrt(dotted(slope, slope)) * view->channels[c].per_full_slope, (floats)(1));
}
