// The transfer function: from values to colour and extinction. Colours are linear. Extinction is per world unit: a length d
// transmits exp(-extinction * d).

#include "rendering/core/scene.cl"

// `table` is the channel's number; for its slices, that plus CHANNELS.
INLINE Vec3 colour_of(const View *view, const Tables *tables, int c, int table, floats value)
{
    const float4 lookups = view->channels[c].lookups;
    const ints entry = TO_INTS(v_clamp((value - lookups.x) * lookups.y, 0, COLOURS - 1) + 0.5f);
    return gather(tables->colours, table * COLOURS + entry).first;
}

INLINE floats table_place(const View *view, int c, floats value)
{
    return (value - view->channels[c].lookups.z) * view->channels[c].lookups.w;
}

// Each entry holds its value and the rise to the next.
INLINE floats extinction_of(const View *view, const Tables *tables, int c, floats value)
{
    const floats at = v_clamp(table_place(view, c, value), 0, TABLE_SIZE - 1);
    const ints entry = TO_INTS(at);
#define EXTINCTION(i) tables->extinctions[c * TABLE_SIZE + i]
    const float_pairs found = (float_pairs)(EACH_LANE(EXTINCTION, entry));
    return found.even + found.odd * (at - TO_FLOATS(entry));
}

// Pre-integration: between two samples the value is taken to change linearly, and the transfer function is
// integrated over all that it passes. A Preintegral is one end, with the integrals of extinction, and of extinction
// times place, from the table's start. Beyond the table, extinction stays as at its ends.
typedef struct { floats value, extinction, area, moment; } Preintegral;

#define FARTHEST_PLACE 1e15f  // so that moments stay finite

INLINE Preintegral preintegral_of(const View *view, const Tables *tables, int c, floats value)
{
    const floats place = v_clamp(table_place(view, c, value), -FARTHEST_PLACE, FARTHEST_PLACE), at = v_clamp(place, 0, TABLE_SIZE - 1);
    const ints entry = TO_INTS(at);
    const Gathered found = gather(tables->integrals, c * TABLE_SIZE + entry);
    const floats start = TO_FLOATS(entry), extinction = found.first.x + found.first.y * (at - start);
    const floats area = 0.5f * (place - start) * (found.first.x + extinction);
    const Preintegral end_values = {value, extinction, found.first.z + area, found.last + 0.5f * area * (start + place)};
    return end_values;
}

INLINE ints may_absorb(Preintegral a, Preintegral b)
{
    return (a.area != b.area || a.extinction + b.extinction > 0) && IS_FINITE(b.value - a.value);
}

// Returns the mean extinction from a to b, and in `centre` the share of the way at which it is centred.
INLINE floats extinction_between(const View *view, int c, Preintegral a, Preintegral b, floats *centre)
{
    const floats from = v_clamp(table_place(view, c, a.value), -FARTHEST_PLACE, FARTHEST_PLACE);
    const floats to = v_clamp(table_place(view, c, b.value), -FARTHEST_PLACE, FARTHEST_PLACE);
    // Over so few entries, the integrals differ by little more than their rounding.
    const ints is_short = ABS(v_clamp(to, 0, TABLE_SIZE) - v_clamp(from, 0, TABLE_SIZE)) < 2;
    const floats area = b.area - a.area, per_both = native_recip(area * (to - from));
    *centre = is_short ? (floats)(0.5f) : v_clamp((b.moment - a.moment - from * area) * per_both, 0, 1);
    return v_max(is_short ? 0.5f * (a.extinction + b.extinction) : area * per_both * area, (floats)(0));
}

INLINE floats power_32(floats x)
{
    #pragma unroll
    for (int squaring = 0; squaring < 5; squaring++)
        x *= x;
    return x;
}

// Returns 1 - exp(-depth), without the cancellation that would bias thin matter.
INLINE floats absorbed(floats depth)
{
    const floats thin = depth * (1 - depth * (0.5f - depth * (1.0f / 6)));
#if LANES == 8
    if (!ANY(!(depth < 0.125f)))
        return thin;
    // A CPU's exp is a long call.
    const floats x = v_min(depth, (floats)(32)) / 32;
    const floats left = power_32(1 - x * (1 - x * (0.5f - x * (1.0f / 6 - x * (1.0f / 24)))));
#else
    const floats left = native_exp(-depth);
#endif
    return depth < 0.125f ? thin : 1 - left;
}

// Returns the share of its opacity that matter has at this gradient.
INLINE floats gradient_weight(const View *view, int c, Vec3 gradient)
{
    return v_min(native_sqrt(v_dot(gradient, gradient)) * view->channels[c].per_full_gradient, (floats)(1));
}
