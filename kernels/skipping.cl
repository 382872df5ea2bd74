// Passes over samples that cannot change a pixel. A brick's range reaches half a voxel past its faces, which
// covers any rounding here.

typedef struct {
    int3 last_brick;
    Triple steps_a_voxel;
} Skipper;

INLINE Skipper make_skipper(const Ray *ray, int3 size)
{
    const Skipper skipper = {(size - 1) / BRICK, safe_inverse(ray->step)};
    return skipper;
}

// The number of the brick at `p`, which becomes the way from there to that brick's middle.
INLINE ints enter_brick(const Skipper *skipper, Triple *p)
{
#define BRICK_ALONG(axis) TO_INTS(within(p->axis * (1.0f / BRICK), 0, skipper->last_brick.axis))
#define TO_MIDDLE(axis) ((TO_FLOATS(axis) + 0.5f) * BRICK - p->axis)
    const ints x = BRICK_ALONG(x), y = BRICK_ALONG(y), z = BRICK_ALONG(z);
    *p = triple(TO_MIDDLE(x), TO_MIDDLE(y), TO_MIDDLE(z));
    return (z * (skipper->last_brick.y + 1) + y) * (skipper->last_brick.x + 1) + x;
}

// Steps to the first sample outside the cube of bricks that are less than `clearance` from this one.
INLINE ints steps_to_leave(const Skipper *skipper, Triple to_middle, floats clearance)
{
    const floats reach = (clearance - 0.5f) * BRICK;
#define STEPS_ALONG(axis) (to_middle.axis * skipper->steps_a_voxel.axis + reach * ABS(skipper->steps_a_voxel.axis))
    return 1 + TO_INTS(within(lesser(lesser(STEPS_ALONG(x), STEPS_ALONG(y)), STEPS_ALONG(z)), 0, 1e8f));
}

// For the rays that are `going`: the first step from k on whose sample, `phase` into the step, lies in a brick
// that matters. Those that are `above` go by the second map. Both maps begin at `start`.
INLINE ints skip_clear(const Skipper *skipper, const __global uint *clearances, const __global uint *clearances_below,
                       int start, ints above, const Ray *ray, ints k, floats phase, ints going)
{
    while (ANY(going)) {
        Triple p = position(ray, TO_FLOATS(k) + phase);
        const ints brick = start + enter_brick(skipper, &p);
#define CLEARANCE(i) (int)clearances[i]
#define CLEARANCE_BELOW(i) (int)clearances_below[i]
        ints clearance = 0;
        if (ANY(!above))
            clearance = (ints)(EACH_LANE(CLEARANCE, brick));
        if (ANY(above))
            clearance = above ? (ints)(EACH_LANE(CLEARANCE_BELOW, brick)) : clearance;
        going = going && clearance > 0;
        if (!ANY(going))
            break;
        k += going ? steps_to_leave(skipper, p, TO_FLOATS(clearance)) : 0;
        going = going && k <= UNTIL(ray, ray->count);
    }
    return k;
}

// Likewise, for bricks whose values, times `sign`, can exceed `best`.
INLINE ints skip_lesser(const Skipper *skipper, const __global float2 *ranges, int start, const Ray *ray, ints k,
                        float sign, floats best, ints going)
{
    while (ANY(going)) {
        Triple p = position(ray, TO_FLOATS(k) + 0.5f);
        const ints brick = start + enter_brick(skipper, &p);
#define GREATEST(i) (sign > 0 ? ranges[i].y : -ranges[i].x)
        going = going && (floats)(EACH_LANE(GREATEST, brick)) <= best;
        if (!ANY(going))
            break;
        k += going ? steps_to_leave(skipper, p, (floats)(1)) : 0;
        going = going && k < UNTIL(ray, ray->count);
    }
    return k;
}
