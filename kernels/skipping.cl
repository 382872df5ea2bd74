// Passes over samples that cannot change a pixel. A brick's range reaches half a voxel past its faces, which
// covers any rounding here.

typedef struct {
    int3 last_brick;
    float3 steps_a_voxel;
} Skipper;

INLINE Skipper make_skipper(const Ray *ray, int3 size)
{
    const Skipper skipper = {(size - 1) / BRICK, safe_inverse(ray->step)};
    return skipper;
}

INLINE int3 brick_at(const Skipper *skipper, float3 p)
{
    return clamp(CONVERT(int3, p * (1.0f / BRICK)), (int3)(0), skipper->last_brick);
}

INLINE int brick_number(const Skipper *skipper, int3 brick)
{
    return (brick.z * (skipper->last_brick.y + 1) + brick.y) * (skipper->last_brick.x + 1) + brick.x;
}

// Steps from `p` to the first sample outside the cube of bricks that are less than `clearance` from `brick`.
INLINE int steps_to_leave(const Skipper *skipper, float3 p, int3 brick, int clearance)
{
    const float3 middle = (CONVERT(float3, brick) + 0.5f) * BRICK;
    const float3 steps = (middle - p) * skipper->steps_a_voxel + (clearance - 0.5f) * BRICK * fabs(skipper->steps_a_voxel);
    return 1 + (int)clamp(min(min(steps.x, steps.y), steps.z), 0.0f, 1e8f);
}

// The first step from k on whose sample, `phase` into the step, lies in a brick that matters.
INLINE int skip_clear(const Skipper *skipper, const __global uint *clearances, const Ray *ray, int k, float phase)
{
    while (k <= ray->count) {
        const float3 p = position(ray, k + phase);
        const int3 brick = brick_at(skipper, p);
        const int clearance = clearances[brick_number(skipper, brick)];
        if (!clearance)
            break;
        k += steps_to_leave(skipper, p, brick, clearance);
    }
    return k;
}

// Likewise, for bricks whose values, times `sign`, can exceed `best`.
INLINE int skip_lesser(const Skipper *skipper, const __global float2 *ranges, const Ray *ray, int k, float sign, float best)
{
    while (k < ray->count) {
        const float3 p = position(ray, k + 0.5f);
        const int3 brick = brick_at(skipper, p);
        const float2 range = ranges[brick_number(skipper, brick)];
        if ((sign > 0 ? range.y : -range.x) > best)
            break;
        k += steps_to_leave(skipper, p, brick, 1);
    }
    return k;
}
