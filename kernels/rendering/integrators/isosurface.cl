// The integrator of "iso": it finds the first place where each channel crosses its isovalue.

#include "rendering/core/ray_result.cl"
#include "rendering/core/ray_state.cl"
#include "rendering/core/transfer_function.cl"
#include "rendering/sampling/channels.cl"
#include "rendering/lighting/shading.cl"
#include "rendering/empty_space_skipping/traversal.cl"

#define BATCH 4
#define FINDS_SURFACES 1

#define REFINEMENTS 5

// Narrows the crossing between steps k - 1 and k to a part in a few thousand.
INLINE floats crossing(SCENE, const Ray *ray, int c, ints k, ints from_above)
{
    const float iso = view->channels[c].iso;
    floats near = TO_FLOATS(k - 1);
    float width = 1;
    for (int round = 0; round < REFINEMENTS; round++) {
        width /= BATCH + 1;
        SAMPLE_BATCH(values, c, near + (i + 1) * width);
        floats before = BATCH;
        for (int i = BATCH - 1; i >= 0; i--)
            before = (from_above ? values[i] < iso : values[i] >= iso) ? (floats)(i) : before;
        near += before * width;
    }
    return near + 0.5f * width;
}

// The result is empty unless the surface is less than `nearest` steps along the ray; then that is lowered.
// `first_side` is -1 below the isovalue and 1 above; 0 until the ray's first finite sample.
INLINE RayResult isosurface(SCENE, const Ray *ray, int c, floats *nearest, ints *first_side)
{
    const MacrocellWalk walk = start_walk(ray, size);
    const float iso = view->channels[c].iso;
    const ints last = ray->count > 0 && is_shown(view, c, ray) ? UNTIL(ray, ray->count + 1) - 1 : -1;
    ints side = *first_side, hit = -1;
    for (ints k = FIRST(ray);; k += BATCH) {
        if (view->skipping)
            k = skip_empty_space(&walk, tables->distance_map_above, tables->distance_map_below, c * view->macrocell_count, side > 0, ray, k, 0,
                           hit < 0 && k <= last && side != 0);
        if (!ANY(hit < 0 && k <= last))
            break;
        SAMPLE_BATCH(values, c, TO_FLOATS(k + i));
        // A cut through the solid is capped.
        if (ANY(k == 0))
            hit = k == 0 && last >= 0 && ray->is_cut && view->channels[c].solid_side * (values[0] - iso) > 0 ? 0 : hit;
        EACH_SAMPLE {
            const ints counts = hit < 0 && k + i <= last && IS_FINITE(values[i]);
            const ints here = values[i] < iso ? (ints)(-1) : (ints)(1);
            hit = counts && here == -side ? k + i : hit;
            side = counts && side == 0 ? here : side;
        }
    }
    *first_side = side;
    if (!ANY(hit >= 0))
        return empty_result();
    const floats crossed = crossing(THE_SCENE, ray, c, hit, side > 0), at = hit > 0 ? crossed : (floats)(0);
    const ints is_nearest = hit >= 0 && at < *nearest;
    *nearest = is_nearest ? at : *nearest;
    const Vec3 p = position(ray, at), colour = colour_of(view, tables, c, c, (floats)(iso));
    if (!view->channels[c].shading)
        return opaque_result(lit(colour, flat_lighting(THE_SCENE, p)), p, c, is_nearest);
    const Vec3 gradient = v_select(ray->face, world_gradient(THE_SCENE, c, p), hit > 0);
    return opaque_result(lit(colour, surface_lighting(THE_SCENE, ray, p, gradient, 0)), p, c, is_nearest);
}

INLINE RayResult integrate(SCENE, const Ray *ray, floats jitter, floats min_transmittance, floats *depth)
{
    RayResult result = empty_result();
    EACH_CHANNEL {
        ints side = 0;
        result = over(isosurface(THE_SCENE, ray, c, depth, &side), result);
    }
    return result;
}

#if IN_BRICKS

INLINE ints integrate_brick(SCENE, const Ray *ray, floats jitter, RayState *state)
{
    RayResult result = empty_result();
    floats nearest = TO_FLOATS(ray->count);
    EACH_CHANNEL {
        ints side = TO_INTS(state->at[OF_CHANNELS + c]);
        result = over(isosurface(THE_SCENE, ray, c, &nearest, &side), result);
        state->at[OF_CHANNELS + c] = TO_FLOATS(side);
    }
    const ints ends = result.opacity > 0;
    set_state_result(state, SURFACE, over(state_result(state, SURFACE), result));
    state->at[SURFACE + 4] = ends ? nearest * ray->length : state->at[SURFACE + 4];
    return ends;
}

INLINE RayResult finish_bricks(const View *view, const Tables *tables, const Ray *ray, const RayState *state)
{
    return state_result(state, SURFACE);
}

#endif
