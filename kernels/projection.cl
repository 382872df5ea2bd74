// A channel's mean, greatest or least value along a ray.

// -1 if channel c seeks its least value, else 1. MINIMA has a bit for each channel.
#if MINIMA == (1 << CHANNELS) - 1
#define SIGN -1.0f
#else
#define SIGN (MINIMA >> c & 1 ? -1.0f : 1.0f)
#endif

// Of the samples so far: their sum and its `weight`, or the peak and 1 if there is one. And the best of them.
typedef struct { floats value, weight, best, best_at; } Projected;

INLINE Projected nothing_projected(void)
{
    const Projected projected = {(floats)(0), (floats)(0), (floats)(-INFINITY), (floats)(0)};
    return projected;
}

#ifdef MODE_MEAN

INLINE Projected project(SCENE, const Ray *ray, int c, Projected earlier)
{
    // Relative to the range's low end, so that a large offset does not swamp the sum.
    const float low = view->channels[c].lookups.x;
    const ints samples = UNTIL(ray, ray->count) - FIRST(ray);
    floats sum = 0, count = 0, best = -INFINITY, best_at = 0;
    for (int k = 0; ANY(k < samples); k += BATCH) {
        SAMPLE_BATCH(values, c, FROM_FIRST(ray, (floats)(k + i + 0.5f)));
        floats part = 0;
        EACH_SAMPLE {
            const ints counts = IS_FINITE(values[i] - low) && k + i < samples, gains = counts && values[i] > best;
            part += counts ? values[i] - low : 0;
            count += counts ? (floats)(1) : (floats)(0);
            best = gains ? values[i] : best;
            best_at = gains ? FROM_FIRST(ray, (floats)(k + i + 0.5f)) : best_at;
        }
        sum += part;
    }
    // Pieces of different levels take steps of different lengths.
    const floats each = IN_PIECES ? ray->length : (floats)(1);
    const Projected projected = {earlier.value + sum * each, earlier.weight + count * each, (floats)(0), best_at};
    return projected;
}

#define PROJECTED_VALUE(projected) (view->channels[c].lookups.x + projected.value / projected.weight)

#else

#define SCOUTING_STRIDE 12

// A sample at `at`, times SIGN. One that is not finite, or not between 0 and `end`, loses to all others.
INLINE floats contender(int c, floats value, floats at, ints end)
{
    return SIGN * value < INFINITY && at >= 0 && at <= TO_FLOATS(end) ? SIGN * value : -INFINITY;
}

// Just under the best of a few of the ray's samples. No brick below that can hold the winner.
INLINE floats scout(SCENE, const Ray *ray, int c, ints end)
{
    floats best = -INFINITY;
    for (int k = SCOUTING_STRIDE / 2; ANY(k + FIRST(ray) < end); k += BATCH * SCOUTING_STRIDE) {
#define SCOUTED FROM_FIRST(ray, (floats)(k + i * SCOUTING_STRIDE + 0.5f))
        SAMPLE_BATCH(values, c, SCOUTED);
        EACH_SAMPLE best = greater(contender(c, values[i], SCOUTED, end), best);
    }
    return best - 1e-4f * ABS(best) - FLT_MIN;
}

INLINE Projected project(SCENE, const Ray *ray, int c, Projected earlier)
{
    const Skipper skipper = make_skipper(ray, size);
    const float4 lookups = view->channels[c].lookups;
    const ints end = UNTIL(ray, ray->count);
    // Past the range's end the colour is settled, but not the place.
    const float saturated = PICKING ? INFINITY : SIGN * (lookups.x + (SIGN > 0) * (COLOURS - 1) / lookups.y);
    floats best = earlier.best, best_at = 0, known = -INFINITY;
    if (view->skipping)
        known = scout(THE_SCENE, ray, c, end);
    for (ints k = FIRST(ray);; k += BATCH) {
        if (view->skipping)
            k = skip_lesser(&skipper, tables->ranges, c * view->brick_count, ray, k, SIGN, greater(best, known),
                            best < saturated && k < end);
        if (!ANY(best < saturated && k < end))
            break;
        SAMPLE_BATCH(values, c, TO_FLOATS(k + i) + 0.5f);
        EACH_SAMPLE {
            // A gain within rounding is none, so the winner does not depend on skipping.
            const floats at = TO_FLOATS(k + i) + 0.5f, value = contender(c, values[i], at, end);
            const ints gains = value - 1e-6f * ABS(value) > best;
            best = gains ? value : best;
            best_at = gains ? at : best_at;
        }
    }
    // The true peak lies between samples; missing it by varying amounts would ripple thin structures.
    const ints has_gained = best > earlier.best && is_shown(view, c, ray);
    floats peak = best;
    for (int first = 0; first < 8 && ANY(has_gained); first += BATCH) {
        SAMPLE_BATCH(values, c, best_at + (first + i - 3.5f) / 5);
        EACH_SAMPLE peak = greater(contender(c, values[i], best_at + (first + i - 3.5f) / 5, ray->count), peak);
    }
    const Projected projected = {has_gained ? peak : earlier.value, has_gained ? (floats)(1) : earlier.weight, best, best_at};
    return projected;
}

#define PROJECTED_VALUE(projected) (SIGN * projected.value)

#endif

INLINE Seen projected_colour(const View *view, const Tables *tables, const Ray *ray, int c, Projected projected)
{
    const Triple colour = colour_of(view, tables, c, c, PROJECTED_VALUE(projected));
    return solid(colour, position(ray, projected.best_at), c, projected.weight > 0 && is_shown(view, c, ray));
}

// A projection has no depth, and would hide the slice.
INLINE Seen without_slices(const Ray *ray, Seen seen)
{
    seen.light = either(ray->ends_on_slice, spread((float3)(0)), seen.light);
    seen.opacity = ray->ends_on_slice ? (floats)(0) : seen.opacity;
    return seen;
}
