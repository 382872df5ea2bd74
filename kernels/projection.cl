// A channel's mean, greatest or least value along a ray.

#ifdef MODE_MINIP
#define SIGN -1.0f
#else
#define SIGN 1.0f
#endif

#ifdef MODE_MEAN

INLINE Seen projection(SCENE, const Ray *ray, int c)
{
    // Relative to the range's low end, so that a large offset does not swamp the sum.
    const float low = view->channels[c].lookups.x;
    floats sum = 0, count = 0, best = -INFINITY, best_at = 0;
    for (int k = 0; ANY(k < ray->count); k += BATCH) {
        SAMPLE_BATCH(values, c, (floats)(k + i + 0.5f));
        floats part = 0;
        EACH_SAMPLE {
            const ints counts = IS_FINITE(values[i] - low) && k + i < ray->count, gains = counts && values[i] > best;
            part += counts ? values[i] - low : 0;
            count += counts ? (floats)(1) : (floats)(0);
            best = gains ? values[i] : best;
            best_at = gains ? (floats)(k + i + 0.5f) : best_at;
        }
        sum += part;
    }
    return solid(colour_of(view, tables, c, c, low + sum / count), position(ray, best_at), c, count > 0 && is_shown(view, c, ray));
}

#else

#define SCOUTING_STRIDE 12

// A sample at `at`, times SIGN. One that is off the ray or not finite loses to all others.
INLINE floats contender(const Ray *ray, floats value, floats at)
{
    return SIGN * value < INFINITY && at >= 0 && at <= TO_FLOATS(ray->count) ? SIGN * value : -INFINITY;
}

// Just under the best of a few of the ray's samples. No brick below that can hold the winner.
INLINE floats scout(SCENE, const Ray *ray, int c)
{
    floats best = -INFINITY;
    for (int k = SCOUTING_STRIDE / 2; ANY(k < ray->count); k += BATCH * SCOUTING_STRIDE) {
        SAMPLE_BATCH(values, c, (floats)(k + i * SCOUTING_STRIDE + 0.5f));
        EACH_SAMPLE best = greater(contender(ray, values[i], (floats)(k + i * SCOUTING_STRIDE + 0.5f)), best);
    }
    return best - 1e-4f * ABS(best) - FLT_MIN;
}

INLINE Seen projection(SCENE, const Ray *ray, int c)
{
    const Skipper skipper = make_skipper(ray, size);
    const float4 lookups = view->channels[c].lookups;
    // Past the range's end the colour is settled, but not the place.
    const float saturated = PICKING ? INFINITY : SIGN * (lookups.x + (SIGN > 0) * (COLOURS - 1) / lookups.y);
    floats best = -INFINITY, best_at = 0, known = -INFINITY;
    if (view->skipping)
        known = scout(THE_SCENE, ray, c);
    for (ints k = 0;; k += BATCH) {
        if (view->skipping)
            k = skip_lesser(&skipper, tables->ranges, c * view->brick_count, ray, k, SIGN, greater(best, known),
                            best < saturated && k < ray->count);
        if (!ANY(best < saturated && k < ray->count))
            break;
        SAMPLE_BATCH(values, c, TO_FLOATS(k + i) + 0.5f);
        EACH_SAMPLE {
            // A gain within rounding is none, so the winner does not depend on skipping.
            const floats at = TO_FLOATS(k + i) + 0.5f, value = contender(ray, values[i], at);
            const ints gains = value - 1e-6f * ABS(value) > best;
            best = gains ? value : best;
            best_at = gains ? at : best_at;
        }
    }
    // The true peak lies between samples; missing it by varying amounts would ripple thin structures.
    const ints is_there = best > -INFINITY && is_shown(view, c, ray);
    for (int first = 0; first < 8 && ANY(is_there); first += BATCH) {
        SAMPLE_BATCH(values, c, best_at + (first + i - 3.5f) / 5);
        EACH_SAMPLE best = greater(contender(ray, values[i], best_at + (first + i - 3.5f) / 5), best);
    }
    return solid(colour_of(view, tables, c, c, SIGN * best), position(ray, best_at), c, is_there);
}

#endif
