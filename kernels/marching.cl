// One function `march` for each mode. It gives a ray's colour: linear, premultiplied by its opacity.

typedef struct {
    const __global float4 *colours;
    const __global float2 *extinctions, *ranges;
    // To the nearest brick that is visible, or that reaches above the isovalue; and that reaches below it.
    const __global uint *clearances, *clearances_below;
} Tables;

#define IS_FINITE(value) (fabs(value) < INFINITY)

#if BATCH == 4
#define EACH_SAMPLE _Pragma("unroll") for (int i = 0; i < BATCH; i++)
#else
#define EACH_SAMPLE _Pragma("nounroll") for (int i = 0; i < BATCH; i++)
#endif

#if defined(MODE_DVR)

#define OPAQUE 0.001f  // light left, below which a ray ends

INLINE float4 march(VOLUME, const View *view, const Tables *tables, const Ray *ray, float jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    // Matter that the volume's face cuts through is lit as that face, for the first voxels.
    const float inwards = dot(ray->face, ray->step);
    const float3 face = sign(inwards) * gradient_to_world(view, ray->face);
    float3 light = 0;
    float remaining = 1;
    for (int k = 0; remaining >= OPAQUE; k += BATCH) {
        if (view->skipping)
            k = skip_clear(&skipper, tables->clearances, ray, k, jitter);
        if (k >= ray->count)
            return (float4)(light, 1 - remaining);
        float values[BATCH];
        store_batch(sample_ray(voxels, size, ray, (k + BATCH_OFFSETS) + jitter), 0, values);
        EACH_SAMPLE {
            if (k + i >= ray->count || remaining < OPAQUE || !IS_FINITE(values[i]))
                continue;
            const float extinction = extinction_of(view, tables->extinctions, values[i]);
            if (extinction <= 0)
                continue;
            float3 colour = colour_of(view, tables->colours, values[i]);
            if (view->shading) {
                const float at = (k + i) + jitter;
                const float3 gradient = sample_gradient(voxels, size, position(ray, at)) * view->per_range;
                const float cut = max(1 - 0.4f * fabs(inwards) * at, 0.0f);
                colour = lit(view, ray, colour, gradient_to_world(view, gradient) + 0.3f * cut * face, FAINT_SLOPE);
            }
            const float weight = remaining * absorbed(extinction * ray->length);
            light += weight * colour;
            remaining -= weight;
        }
    }
    return (float4)(light / (1 - remaining), 1);
}

#elif defined(MODE_ISO)

#define REFINEMENTS (BATCH == 4 ? 5 : 3)

// Narrows the crossing between steps k - 1 and k to a part in a thousand or so.
INLINE float crossing(VOLUME, const View *view, const Ray *ray, int k, bool from_below)
{
    float near = k - 1, width = 1;
    for (int round = 0; round < REFINEMENTS; round++) {
        width /= BATCH + 1;
        float values[BATCH];
        store_batch(sample_ray(voxels, size, ray, near + (BATCH_OFFSETS + 1) * width), 0, values);
        int before = BATCH;
        for (int i = BATCH - 1; i >= 0; i--)
            before = (from_below ? values[i] >= view->iso : values[i] < view->iso) ? i : before;
        near += before * width;
    }
    return near + 0.5f * width;
}

INLINE float4 march(VOLUME, const View *view, const Tables *tables, const Ray *ray, float jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    int side = 0;  // -1 below the isovalue, 1 above; unknown until the first finite sample
    for (int k = 0; k <= ray->count; k += BATCH) {
        if (view->skipping && side)
            k = skip_clear(&skipper, side < 0 ? tables->clearances : tables->clearances_below, ray, k, 0);
        float values[BATCH];
        store_batch(sample_ray(voxels, size, ray, k + BATCH_OFFSETS), 0, values);
        int hit = 0;
        EACH_SAMPLE {
            if (hit || k + i > ray->count || !IS_FINITE(values[i]))
                continue;
            const int here = values[i] < view->iso ? -1 : 1;
            hit = here == -side ? k + i : 0;
            side = side ? side : here;
        }
        if (hit) {
            const float3 colour = colour_of(view, tables->colours, view->iso);
            if (!view->shading)
                return (float4)(colour, 1);
            const float3 p = position(ray, crossing(voxels, size, view, ray, hit, side < 0));
            const float3 gradient = sample_gradient(voxels, size, p) * view->per_range;
            return (float4)(lit(view, ray, colour, gradient_to_world(view, gradient), 0), 1);
        }
    }
    return 0;
}

#elif defined(MODE_MEAN)

INLINE float4 march(VOLUME, const View *view, const Tables *tables, const Ray *ray, float jitter)
{
    // Relative to the range's low end, so that a large offset does not swamp the sum.
    batch sums = 0, counts = 0;
    for (int k = 0; k < ray->count; k += BATCH) {
        const batch values = sample_ray(voxels, size, ray, k + BATCH_OFFSETS + 0.5f) - view->lookups.x;
        sums += IS_FINITE(values) && k + BATCH_OFFSETS < ray->count ? values : 0;
        counts += IS_FINITE(values) && k + BATCH_OFFSETS < ray->count ? (batch)(1) : 0;
    }
#if BATCH == 8
    const float sum = dot(sums.lo + sums.hi, (float4)(1)), count = dot(counts.lo + counts.hi, (float4)(1));
#else
    const float sum = dot(sums, (float4)(1)), count = dot(counts, (float4)(1));
#endif
    return count > 0 ? (float4)(colour_of(view, tables->colours, view->lookups.x + sum / count), 1) : 0;
}

#else

#ifdef MODE_MIP
#define SIGN 1.0f
#else
#define SIGN -1.0f
#endif

// The samples at `at`, times SIGN. Those that are off the ray or not finite lose to all others.
INLINE batch contenders(VOLUME, const Ray *ray, batch at)
{
    const batch samples = SIGN * sample_ray(voxels, size, ray, at);
    return samples < INFINITY && at >= 0 && at <= ray->count ? samples : -INFINITY;
}

#define GREATER(a, b) ((a) > (b) ? (a) : (b))

INLINE float greatest(batch values)
{
#if BATCH == 8
    const float4 four = GREATER(values.lo, values.hi);
#else
    const float4 four = values;
#endif
    const float2 two = GREATER(four.lo, four.hi);
    return GREATER(two.x, two.y);
}

INLINE float4 march(VOLUME, const View *view, const Tables *tables, const Ray *ray, float jitter)
{
    const Skipper skipper = make_skipper(ray, size);
    const float saturated = SIGN * (view->lookups.x + (SIGN > 0) * (COLOURS - 1) / view->lookups.y);
    float best = -INFINITY;
    int best_batch = 0;
    // Batches keep their places, and a gain within rounding is none, so the winner does not depend on skipping.
    for (int k = 0; best < saturated; k += BATCH) {
        if (view->skipping)
            k = skip_lesser(&skipper, tables->ranges, ray, k, SIGN, best) & -BATCH;
        if (k >= ray->count)
            break;
        const float value = greatest(contenders(voxels, size, ray, k + BATCH_OFFSETS + 0.5f));
        const bool gains = value - 1e-6f * fabs(value) > best;
        best = gains ? value : best;
        best_batch = gains ? k : best_batch;
    }
    if (best == -INFINITY)
        return 0;
    // The true peak lies between samples; missing it by varying amounts would ripple thin structures.
    const batch at = best_batch + BATCH_OFFSETS + 0.5f, winners = contenders(voxels, size, ray, at);
    const float centre = greatest(winners == greatest(winners) ? at : 0);
    for (int first = 0; first < 8; first += BATCH)
        best = max(best, greatest(contenders(voxels, size, ray, centre + (first + BATCH_OFFSETS - 3.5f) / 5)));
    return (float4)(colour_of(view, tables->colours, SIGN * best), 1);
}

#endif
