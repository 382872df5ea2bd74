// The integrator of "mean": each channel's mean along the ray, as in an X-ray.

#include "rendering/integrators/projection.cl"

INLINE Projection project(SCENE, const Ray *ray, int c, Projection earlier)
{
    // The sum is relative to the range's low end, so that a large offset does not swamp it.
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
    // Bricks of different levels take steps of different lengths.
    const floats each = IN_BRICKS ? ray->length : (floats)(1);
    const Projection projection = {earlier.value + sum * each, earlier.weight + count * each, (floats)(0), best_at};
    return projection;
}

INLINE floats projected_value(const View *view, int c, Projection projection)
{
    return view->channels[c].lookups.x + projection.value / projection.weight;
}
