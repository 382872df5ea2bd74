// The integrator of "dvr": direct volume rendering by emission and absorption. The labels are mixed in.

#if LANES == 1 && (CUBIC || LABELS)
#define BATCH 1
#elif LANES == 1 && CHANNELS > 1
#define BATCH 2
#else
#define BATCH 4
#endif

#define COMPOSITES_CHANNELS (CHANNELS > 0)

#include "rendering/integrators/compositing.cl"

INLINE RayResult integrate(SCENE, const Ray *ray, floats jitter, floats min_transmittance, floats *depth)
{
    return composite(THE_SCENE, ray, jitter, min_transmittance);
}

#if IN_BRICKS

INLINE ints integrate_brick(SCENE, const Ray *ray, floats jitter, RayState *state)
{
    return composite_brick(THE_SCENE, ray, jitter, state);
}

INLINE RayResult finish_bricks(const View *view, const Tables *tables, const Ray *ray, const RayState *state)
{
    return composited_bricks(state);
}

#endif
