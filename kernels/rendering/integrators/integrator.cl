// The interface of an integrator, which turns the channels along a ray into light. Each mode has a file of its own
// in this folder, and INTEGRATOR names the one that is built. That file defines:
//
// BATCH            how many samples a ray takes at a time
// integrate        the result of a whole ray. It lowers `depth`, which is in steps, to the nearest opaque surface
// integrate_brick  with IN_BRICKS: takes the ray's samples in one brick into its state, and returns which rays end
// finish_bricks    with IN_BRICKS: the result that the state holds after the last brick
//
// It may also define the macros that have defaults below.

#include "rendering/core/ray_result.cl"
#include "rendering/core/ray_state.cl"
#include "rendering/core/scene.cl"
#include "rendering/core/rays.cl"

#include INTEGRATOR

// Whether the integrator takes any samples along a ray.
#ifndef MARCHES
#define MARCHES 1
#endif

// Whether it finds surfaces between two samples, and keeps the nearest in the SURFACE of a ray's state.
#ifndef FINDS_SURFACES
#define FINDS_SURFACES 0
#endif

// How strongly it prefers a result's place to others on the same ray, where a pick is made from several bricks.
#ifndef PICK_RANK
#define PICK_RANK(ray, result) (floats)(INFINITY)
#endif
