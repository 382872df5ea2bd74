// One function `march` for each mode. It gives a ray's colour: linear, premultiplied by its opacity.

typedef struct {
    const __global float4 *colours;
    const __global float2 *extinctions, *ranges;
    // To the nearest brick that is visible, or that reaches above the isovalue; and that reaches below it.
    const __global uint *clearances, *clearances_below;
} Tables;

typedef struct { Triple light; floats opacity; } Colour;

INLINE Colour solid(Triple light, ints is_there)
{
    const Colour colour = {either(is_there, light, spread((float3)(0))), is_there ? (floats)(1) : (floats)(0)};
    return colour;
}

// Rays take a few samples at a time, so that their reads overlap. A CPU first locates them all: one sample from
// start to end is a longer chain than it can look past.
#if defined(MODE_DVR) || defined(MODE_ISO)
#define BATCH 4
#else
#define BATCH 8
#endif
#if LANES == 8
#define EACH_SAMPLE _Pragma("nounroll") for (int i = 0; i < BATCH; i++)
#define SAMPLE_BATCH(values, at)                               \
    floats values[BATCH];                                      \
    Spot spots[BATCH];                                         \
    EACH_SAMPLE spots[i] = locate(position(ray, at), size, 0); \
    EACH_SAMPLE values[i] = sample_spot(voxels, size, spots[i])
#else
#define EACH_SAMPLE _Pragma("unroll") for (int i = 0; i < BATCH; i++)
#define SAMPLE_BATCH(values, at) \
    floats values[BATCH];        \
    EACH_SAMPLE values[i] = sample(voxels, size, position(ray, at))
#endif

#if defined(MODE_DVR)

#define OPAQUE 0.001f  // light left, below which a ray ends

INLINE Colour march(VOLUME, const View *view, const Tables *tables, const Ray *ray, floats jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    // Matter that the volume's face cuts through is lit as that face, for the first voxels.
    const floats inwards = dotted(ray->face, ray->step), zero = 0;
    const Triple face = times(gradient_to_world(view, ray->face), inwards < 0 ? (floats)(-0.3f) : (floats)(0.3f));
    Triple light = spread((float3)(0));
    floats remaining = 1;
    for (ints k = 0;; k += BATCH) {
        if (view->skipping)
            k = skip_clear(&skipper, tables->clearances, tables->clearances, 0, ray, k, jitter, remaining >= OPAQUE && k < ray->count);
        if (!ANY(remaining >= OPAQUE && k < ray->count))
            break;
        SAMPLE_BATCH(values, TO_FLOATS(k + i) + jitter);
        EACH_SAMPLE {
            const ints counts = k + i < ray->count && remaining >= OPAQUE && IS_FINITE(values[i]);
            const floats extinction = counts ? extinction_of(view, tables->extinctions, values[i]) : zero;
            if (!ANY(extinction > 0))
                continue;
            Triple colour = colour_of(view, tables->colours, values[i]);
            if (view->shading) {
                const floats at = TO_FLOATS(k + i) + jitter, cut = greater(1 - 0.4f * ABS(inwards) * at, zero);
                const Triple gradient = times(sample_gradient(voxels, size, position(ray, at)), (floats)(view->per_range));
                colour = lit(view, ray, colour, moved(gradient_to_world(view, gradient), cut, face), FAINT_SLOPE);
            }
            const floats weight = remaining * absorbed(greater(extinction, zero) * ray->length);
            light = moved(light, weight, colour);
            remaining -= weight;
        }
    }
    const ints is_opaque = remaining < OPAQUE;
    const Colour colour = {either(is_opaque, times(light, 1 / (1 - remaining)), light), is_opaque ? (floats)(1) : 1 - remaining};
    return colour;
}

#elif defined(MODE_ISO)

#define REFINEMENTS 5

// Narrows the crossing between steps k - 1 and k to a part in a few thousand.
INLINE floats crossing(VOLUME, const View *view, const Ray *ray, ints k, ints from_above)
{
    floats near = TO_FLOATS(k - 1);
    float width = 1;
    for (int round = 0; round < REFINEMENTS; round++) {
        width /= BATCH + 1;
        SAMPLE_BATCH(values, near + (i + 1) * width);
        floats before = BATCH;
        for (int i = BATCH - 1; i >= 0; i--)
            before = (from_above ? values[i] < view->iso : values[i] >= view->iso) ? (floats)(i) : before;
        near += before * width;
    }
    return near + 0.5f * width;
}

INLINE Colour march(VOLUME, const View *view, const Tables *tables, const Ray *ray, floats jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    const ints last = ray->count > 0 ? ray->count : -1;
    ints side = 0;  // -1 below the isovalue, 1 above; unknown until the first finite sample
    ints hit = 0;
    for (ints k = 0;; k += BATCH) {
        if (view->skipping)
            k = skip_clear(&skipper, tables->clearances, tables->clearances_below, side > 0, ray, k, 0, hit == 0 && k <= last && side != 0);
        if (!ANY(hit == 0 && k <= last))
            break;
        SAMPLE_BATCH(values, TO_FLOATS(k + i));
        EACH_SAMPLE {
            const ints counts = hit == 0 && k + i <= last && IS_FINITE(values[i]);
            const ints here = values[i] < view->iso ? (ints)(-1) : (ints)(1);
            hit = counts && here == -side ? k + i : hit;
            side = counts && side == 0 ? here : side;
        }
    }
    Triple colour = colour_of(view, tables->colours, (floats)(view->iso));
    if (view->shading && ANY(hit > 0)) {
        const Triple p = position(ray, crossing(voxels, size, view, ray, hit, side > 0));
        const Triple gradient = times(sample_gradient(voxels, size, p), (floats)(view->per_range));
        colour = lit(view, ray, colour, gradient_to_world(view, gradient), 0);
    }
    return solid(colour, hit > 0);
}

#elif defined(MODE_MEAN)

INLINE Colour march(VOLUME, const View *view, const Tables *tables, const Ray *ray, floats jitter)
{
    // Relative to the range's low end, so that a large offset does not swamp the sum.
    floats sum = 0, count = 0;
    for (int k = 0; ANY(k < ray->count); k += BATCH) {
        SAMPLE_BATCH(values, (floats)(k + i + 0.5f));
        floats part = 0;
        EACH_SAMPLE {
            const ints counts = IS_FINITE(values[i] - view->lookups.x) && k + i < ray->count;
            part += counts ? values[i] - view->lookups.x : 0;
            count += counts ? (floats)(1) : (floats)(0);
        }
        sum += part;
    }
    return solid(colour_of(view, tables->colours, view->lookups.x + sum / count), count > 0);
}

#else

#ifdef MODE_MIP
#define SIGN 1.0f
#else
#define SIGN -1.0f
#endif
#define SCOUTING_STRIDE 12

// A sample at `at`, times SIGN. One that is off the ray or not finite loses to all others.
INLINE floats contender(const Ray *ray, floats value, floats at)
{
    return SIGN * value < INFINITY && at >= 0 && at <= TO_FLOATS(ray->count) ? SIGN * value : -INFINITY;
}

// Just under the best of a few of the ray's samples. No brick below that can hold the winner.
INLINE floats scout(VOLUME, const Ray *ray)
{
    floats best = -INFINITY;
    for (int k = SCOUTING_STRIDE / 2; ANY(k < ray->count); k += BATCH * SCOUTING_STRIDE) {
        SAMPLE_BATCH(values, (floats)(k + i * SCOUTING_STRIDE + 0.5f));
        EACH_SAMPLE best = greater(contender(ray, values[i], (floats)(k + i * SCOUTING_STRIDE + 0.5f)), best);
    }
    return best - 1e-4f * ABS(best) - FLT_MIN;
}

INLINE Colour march(VOLUME, const View *view, const Tables *tables, const Ray *ray, floats jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    const float saturated = SIGN * (view->lookups.x + (SIGN > 0) * (COLOURS - 1) / view->lookups.y);
    floats best = -INFINITY, best_at = 0, known = -INFINITY;
    if (view->skipping)
        known = scout(voxels, size, ray);
    for (ints k = 0;; k += BATCH) {
        if (view->skipping)
            k = skip_lesser(&skipper, tables->ranges, ray, k, SIGN, greater(best, known), best < saturated && k < ray->count);
        if (!ANY(best < saturated && k < ray->count))
            break;
        SAMPLE_BATCH(values, TO_FLOATS(k + i) + 0.5f);
        EACH_SAMPLE {
            // A gain within rounding is none, so the winner does not depend on skipping.
            const floats at = TO_FLOATS(k + i) + 0.5f, value = contender(ray, values[i], at);
            const ints gains = value - 1e-6f * ABS(value) > best;
            best = gains ? value : best;
            best_at = gains ? at : best_at;
        }
    }
    // The true peak lies between samples; missing it by varying amounts would ripple thin structures.
    const ints is_there = best > -INFINITY;
    for (int first = 0; first < 8 && ANY(is_there); first += BATCH) {
        SAMPLE_BATCH(values, best_at + (first + i - 3.5f) / 5);
        EACH_SAMPLE best = greater(contender(ray, values[i], best_at + (first + i - 3.5f) / 5), best);
    }
    return solid(colour_of(view, tables->colours, SIGN * best), is_there);
}

#endif
