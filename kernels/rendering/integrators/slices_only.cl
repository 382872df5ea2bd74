// The integrator of "slices", which leaves the volume clear. trace.cl draws the slices, as it does in every mode.

#define BATCH 1
#define MARCHES 0

INLINE RayResult integrate(SCENE, const Ray *ray, floats jitter, floats min_transmittance, floats *depth)
{
    return empty_result();
}

#if IN_BRICKS

INLINE ints integrate_brick(SCENE, const Ray *ray, floats jitter, RayState *state) { return 0; }

INLINE RayResult finish_bricks(const View *view, const Tables *tables, const Ray *ray, const RayState *state)
{
    return empty_result();
}

#endif
