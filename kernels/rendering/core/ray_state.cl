// A volume that is not on the device at once is marched a brick at a time. Between bricks, each ray keeps a state
// of STATE_FLOATS numbers, which start as zeros. raycasting/program.py says where each of these parts starts:
//
// NEXT_SAMPLE    the first sample that no brick has taken yet; then that of the labels, if they have their own round
// COMPOSITING    light, and opacity; then, with labels, the light of the label that the ray is in
// OF_CHANNELS    for each: its extinction at the face, its side of the isovalue, or the three numbers of a Projection
// SURFACE        light, opacity, and distance from the ray's start
// ON_SLICE       light, opacity, and whether it has been sampled

#include "rendering/core/ray_result.cl"

#if IN_BRICKS

typedef struct { floats at[STATE_FLOATS]; } RayState;

#define STATE_AT(i) ray_states[(size_t)field * rays + i]

// `ray` is -1 for a lane that has none. An anaglyph has two for each pixel.
INLINE void load_state(const __global float *ray_states, int rays, ints ray, RayState *state)
{
    // A lane without a ray reads the first lane's state, and nothing is stored for it.
    const ints place = ray < 0 ? (ints)(max(FIRST_LANE(ray), 0)) : ray;
    for (int field = 0; field < STATE_FLOATS; field++)
        state->at[field] = (floats)(EACH_LANE(STATE_AT, place));
}

INLINE void store_state(__global float *ray_states, int rays, ints ray, const RayState *state)
{
    const int places[LANES] = {EACH_LANE(SAME, ray)};
    for (int field = 0; field < STATE_FLOATS; field++) {
        const float values[LANES] = {EACH_LANE(SAME, state->at[field])};
        for (int lane = 0; lane < LANES; lane++)
            if (places[lane] >= 0)
                STATE_AT(places[lane]) = values[lane];
    }
}

INLINE Vec3 state_vec3(const RayState *state, int first) { return vec3(state->at[first], state->at[first + 1], state->at[first + 2]); }

INLINE void set_state_vec3(RayState *state, int first, Vec3 light)
{
    state->at[first] = light.x;
    state->at[first + 1] = light.y;
    state->at[first + 2] = light.z;
}

INLINE RayResult state_result(const RayState *state, int first)
{
    RayResult result = empty_result();
    result.light = state_vec3(state, first);
    result.opacity = state->at[first + 3];
    return result;
}

INLINE void set_state_result(RayState *state, int first, RayResult result)
{
    set_state_vec3(state, first, result.light);
    state->at[first + 3] = result.opacity;
}

#endif
