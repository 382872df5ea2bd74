// The kernel for out-of-core rendering: it takes each ray through one brick, and keeps its state for the next.
// With `is_query`, it only finds whether any ray needs the brick.
// With LABEL_ROUND, the labels are marched in a second round, once the surface at which they must stop is known.

#include "rendering/trace.cl"

#define ENDED 1e9f  // the NEXT_SAMPLE of a ray that has ended

// A brick takes a ray only when all that lies before it has been taken.
INLINE ints claim_samples(Ray *ray, const View *view, floats next)
{
    if (view->ray_segment == NEXT_IN_ORDER) {
        const ints k = TO_INTS(next);
        ray->stop = ray->first <= k && k < ray->stop ? ray->stop : k;
        ray->first = k;
    }
    const ints is_active = ray->count > 0 && ray->first < ray->stop && next < ENDED;
    ray->first = is_active ? ray->first : 0;
    ray->stop = is_active ? ray->stop : 0;
    return is_active;
}

INLINE void march_brick(SCENE, const Ray *ray, RayState *state, floats jitter, ints is_active, int of_labels)
{
    ints ends;
#if LABEL_ROUND
    if (of_labels)
        ends = composite_brick(THE_SCENE, ray, jitter, state);
    else
#endif
        ends = integrate_brick(THE_SCENE, ray, jitter, state);
    const floats next = ends ? (floats)(ENDED) : TO_FLOATS(ray->stop);
    state->at[NEXT_SAMPLE + of_labels] = is_active ? next : state->at[NEXT_SAMPLE + of_labels];
}

#if SLICES
// Returns which rays take their slice from this brick. The overview draws all of a slice first, and the detail then
// overwrites its part.
INLINE ints has_slice(const View *view, const Ray *ray, const RayState *state)
{
#define IS_WITHIN(axis) (ray->on_slice.axis >= view->brick_low.axis && ray->on_slice.axis <= view->brick_high.axis)
    const ints is_within = IS_WITHIN(x) && IS_WITHIN(y) && IS_WITHIN(z);
    if (view->ray_segment == NEXT_IN_ORDER)
        return ray->ends_on_slice && is_within && state->at[ON_SLICE + 4] == 0;
    return view->ray_segment == BEFORE_BOX ? ray->ends_on_slice : view->ray_segment == IN_BOX ? ray->ends_on_slice && is_within : (ints)(0);
}
#endif

__kernel FLATTEN void brick(
    #include "rendering/core/scene_arguments.cl"
    __global float *restrict ray_states, __global int *restrict answer, int rays, int is_query, int of_labels, float2 shift, int pass,
    int band_top, int y_first, int y_end)
{
    SET_SCENE;
    const ints x = (int)get_global_id(0) * ITEM_WIDTH + LANE_X, y = y_first + (int)get_global_id(1) * (LANES / ITEM_WIDTH) + LANE_Y;
    const ints is_there = x < view->frame_size.x && y < y_end;
    for (int eye = 0; eye <= view->anaglyph && ANY(is_there); eye++) {
        const Pixel pixel = pixel_at(view, x, y, eye);
        Ray ray = ray_through(view, tables, pixel, shift);
        ray.count = is_there ? ray.count : 0;
        // Most rays miss most bricks, and need not fetch their state.
        if (!of_labels && !ANY((ray.count > 0 && ray.first < ray.stop) || ray.ends_on_slice))
            continue;
        const ints number = is_there ? ((y - band_top) * view->frame_size.x + x) * (1 + view->anaglyph) + eye : -1;
        RayState state;
        load_state(ray_states, rays, number, &state);
        if (of_labels) {
            floats span = TO_FLOATS(ray.count) * ray.length;
#if FINDS_SURFACES
            span = state.at[SURFACE + 3] > 0 && is_there ? state.at[SURFACE + 4] : span;
#endif
            ray = shorten_ray(view, &ray, span);
        }
        ints is_active = claim_samples(&ray, view, state.at[NEXT_SAMPLE + of_labels]), on_slice = 0;
#if !MARCHES
        is_active = 0;
#endif
#if SLICES
        if (!of_labels)
            on_slice = is_there && has_slice(view, &ray, &state);
#endif
        if (!ANY(is_active || on_slice))
            continue;
        if (is_query) {
            *answer = 1;
            return;
        }
        if (ANY(is_active))
            march_brick(THE_SCENE, &ray, &state, jitter_at(pixel, pass), is_active, of_labels);
#if SLICES
        if (ANY(on_slice)) {
            const RayResult result = slice(THE_SCENE, &ray);
            set_state_vec3(&state, ON_SLICE, v_select(state_vec3(&state, ON_SLICE), result.light, on_slice));
            state.at[ON_SLICE + 3] = on_slice ? result.opacity : state.at[ON_SLICE + 3];
            state.at[ON_SLICE + 4] = on_slice ? (floats)(1) : state.at[ON_SLICE + 4];
        }
#endif
        store_state(ray_states, rays, number, &state);
    }
}
