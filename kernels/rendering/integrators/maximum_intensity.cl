// The integrator of "mip" and "minip": each channel's greatest or least value along the ray.

#include "rendering/empty_space_skipping/traversal.cl"
#include "rendering/integrators/projection.cl"

#define COARSE_STRIDE 12

// Returns the sample at `at`, times SIGN. One that is not finite, or not between 0 and `end`, loses to all others.
INLINE floats candidate(int c, floats value, floats at, ints end)
{
    return SIGN * value < INFINITY && at >= 0 && at <= TO_FLOATS(end) ? SIGN * value : -INFINITY;
}

// Returns just under the best of a few of the ray's samples. No macrocell below that can hold the winner.
INLINE floats coarse_maximum(SCENE, const Ray *ray, int c, ints end)
{
    floats best = -INFINITY;
    for (int k = COARSE_STRIDE / 2; ANY(k + FIRST(ray) < end); k += BATCH * COARSE_STRIDE) {
#define COARSE_PLACE FROM_FIRST(ray, (floats)(k + i * COARSE_STRIDE + 0.5f))
        SAMPLE_BATCH(values, c, COARSE_PLACE);
        EACH_SAMPLE best = v_max(candidate(c, values[i], COARSE_PLACE, end), best);
    }
    return best - 1e-4f * ABS(best) - FLT_MIN;
}

INLINE Projection project(SCENE, const Ray *ray, int c, Projection earlier)
{
    const MacrocellWalk walk = start_walk(ray, size);
    const float4 lookups = view->channels[c].lookups;
    const ints end = UNTIL(ray, ray->count);
    // A ray may stop at a value beyond clim, since its colour cannot change. A pick goes on, to find the true extreme.
    const float saturated = PICKING ? INFINITY : SIGN * (lookups.x + (SIGN > 0) * (COLOURS - 1) / lookups.y);
    floats best = earlier.best, best_at = 0, known = -INFINITY;
    if (view->skipping)
        known = coarse_maximum(THE_SCENE, ray, c, end);
    for (ints k = FIRST(ray);; k += BATCH) {
        if (view->skipping)
            k = skip_lesser_values(&walk, tables->ranges, c * view->macrocell_count, ray, k, SIGN, v_max(best, known),
                            best < saturated && k < end);
        if (!ANY(best < saturated && k < end))
            break;
        SAMPLE_BATCH(values, c, TO_FLOATS(k + i) + 0.5f);
        EACH_SAMPLE {
            // A gain within rounding is none, so the winner does not depend on skipping.
            const floats at = TO_FLOATS(k + i) + 0.5f, value = candidate(c, values[i], at, end);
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
        EACH_SAMPLE peak = v_max(candidate(c, values[i], best_at + (first + i - 3.5f) / 5, ray->count), peak);
    }
    const Projection projection = {has_gained ? peak : earlier.value, has_gained ? (floats)(1) : earlier.weight, best, best_at};
    return projection;
}

INLINE floats projected_value(const View *view, int c, Projection projection)
{
    return SIGN * projection.value;
}
