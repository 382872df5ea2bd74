// What the intensity projections share, which is all of the integrator's interface. The file that includes this one
// defines the two functions that are only declared here.

#include "rendering/core/ray_result.cl"
#include "rendering/core/ray_state.cl"
#include "rendering/core/transfer_function.cl"
#include "rendering/sampling/channels.cl"

#define BATCH (CUBIC ? 4 : 8)

// SIGN is -1 if channel c seeks its least value, else 1. MINIMA has a bit for each channel.
#if MINIMA == (1 << CHANNELS) - 1
#define SIGN -1.0f
#else
#define SIGN (MINIMA >> c & 1 ? -1.0f : 1.0f)
#endif

// A projection holds the sum of the samples so far and its `weight`, or their peak and 1 if there is one.
// It also holds the best sample, and its place.
typedef struct { floats value, weight, best, best_at; } Projection;

INLINE Projection empty_projection(void)
{
    const Projection projection = {(floats)(0), (floats)(0), (floats)(-INFINITY), (floats)(0)};
    return projection;
}

INLINE Projection project(SCENE, const Ray *ray, int c, Projection earlier);
INLINE floats projected_value(const View *view, int c, Projection projection);

INLINE RayResult projection_colour(const View *view, const Tables *tables, const Ray *ray, int c, Projection projection)
{
    const Vec3 colour = colour_of(view, tables, c, c, projected_value(view, c, projection));
    return opaque_result(colour, position(ray, projection.best_at), c, projection.weight > 0 && is_shown(view, c, ray));
}

// A projection has no depth, and would hide the slice.
INLINE RayResult without_slices(const Ray *ray, RayResult result)
{
    result.light = v_select(result.light, v_splat((float3)(0)), ray->ends_on_slice);
    result.opacity = ray->ends_on_slice ? (floats)(0) : result.opacity;
    return result;
}

INLINE floats projection_rank(SCENE, const Ray *ray, RayResult result)
{
    floats rank = INFINITY;
    EACH_CHANNEL {
        const float4 lookups = view->channels[c].lookups;
        const floats own = SIGN * (VALUE_AT(c, result.where) - lookups.x) * lookups.y;
        rank = result.channel == c && !ray->ends_on_slice ? own : rank;
    }
    return rank;
}
#define PICK_RANK(ray, result) projection_rank(THE_SCENE, ray, result)

INLINE RayResult integrate(SCENE, const Ray *ray, floats jitter, floats min_transmittance, floats *depth)
{
    RayResult result = empty_result();
    EACH_CHANNEL {
        const Projection projection = project(THE_SCENE, ray, c, empty_projection());
        result = add_results(result, projection_colour(view, tables, ray, c, projection));
    }
    return without_slices(ray, result);
}

#if IN_BRICKS

INLINE Projection state_projection(const RayState *state, int c)
{
    const int first = OF_CHANNELS + 3 * c;
    const Projection projection = {state->at[first], state->at[first + 1], state->at[first + 1] > 0 ? state->at[first + 2] : -INFINITY, (floats)(0)};
    return projection;
}

INLINE ints integrate_brick(SCENE, const Ray *ray, floats jitter, RayState *state)
{
    EACH_CHANNEL {
        const Projection projection = project(THE_SCENE, ray, c, state_projection(state, c));
        set_state_vec3(state, OF_CHANNELS + 3 * c, vec3(projection.value, projection.weight, projection.best));
    }
    return 0;
}

INLINE RayResult finish_bricks(const View *view, const Tables *tables, const Ray *ray, const RayState *state)
{
    RayResult result = empty_result();
    EACH_CHANNEL result = add_results(result, projection_colour(view, tables, ray, c, state_projection(state, c)));
    return without_slices(ray, result);
}

#endif
