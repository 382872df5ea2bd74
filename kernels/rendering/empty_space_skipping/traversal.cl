// Empty-space skipping: a ray leaps over macrocells whose samples cannot change its pixel. A macrocell's range reaches
// half a voxel past its faces, which covers any rounding here.

#include "rendering/core/rays.cl"

typedef struct {
    int3 last_macrocell;
    Vec3 steps_per_voxel;
} MacrocellWalk;

INLINE MacrocellWalk start_walk(const Ray *ray, int3 size)
{
    const MacrocellWalk walk = {(size - 1) / MACROCELL, safe_inverse(ray->step)};
    return walk;
}

// Returns the number of the macrocell at `p`, and replaces `p` by the way from there to that macrocell's middle.
INLINE ints enter_macrocell(const MacrocellWalk *walk, Vec3 *p)
{
#define MACROCELL_ALONG(axis) TO_INTS(v_clamp(p->axis * (1.0f / MACROCELL), 0, walk->last_macrocell.axis))
#define TO_MIDDLE(axis) ((TO_FLOATS(axis) + 0.5f) * MACROCELL - p->axis)
    const ints x = MACROCELL_ALONG(x), y = MACROCELL_ALONG(y), z = MACROCELL_ALONG(z);
    *p = vec3(TO_MIDDLE(x), TO_MIDDLE(y), TO_MIDDLE(z));
    return (z * (walk->last_macrocell.y + 1) + y) * (walk->last_macrocell.x + 1) + x;
}

// Counts the steps to the first sample outside the cube of macrocells that are less than `cells_away` from this one.
INLINE ints steps_to_leave(const MacrocellWalk *walk, Vec3 to_middle, floats cells_away)
{
    const floats reach = (cells_away - 0.5f) * MACROCELL;
#define STEPS_ALONG(axis) (to_middle.axis * walk->steps_per_voxel.axis + reach * ABS(walk->steps_per_voxel.axis))
    return 1 + TO_INTS(v_clamp(v_min(v_min(STEPS_ALONG(x), STEPS_ALONG(y)), STEPS_ALONG(z)), 0, 1e8f));
}

// For each active ray, returns the first step from k on whose sample, `phase` into the step, lies in a macrocell
// that is occupied. Rays that are `above` the isovalue go by the second map. Both maps begin at `start`.
INLINE ints skip_empty_space(const MacrocellWalk *walk, const __global uint *distance_map, const __global uint *distance_map_below,
                       int start, ints above, const Ray *ray, ints k, floats phase, ints is_active)
{
    while (ANY(is_active)) {
        Vec3 p = position(ray, TO_FLOATS(k) + phase);
        const ints macrocell = start + enter_macrocell(walk, &p);
#define DISTANCE(i) (int)distance_map[i]
#define DISTANCE_BELOW(i) (int)distance_map_below[i]
        ints cells_away = 0;
        if (ANY(!above))
            cells_away = (ints)(EACH_LANE(DISTANCE, macrocell));
        if (ANY(above))
            cells_away = above ? (ints)(EACH_LANE(DISTANCE_BELOW, macrocell)) : cells_away;
        is_active = is_active && cells_away > 0;
        if (!ANY(is_active))
            break;
        k += is_active ? steps_to_leave(walk, p, TO_FLOATS(cells_away)) : 0;
        is_active = is_active && k <= UNTIL(ray, ray->count);
    }
    return k;
}

// Returns likewise the first step in a macrocell whose values, times `sign`, can exceed `best`.
INLINE ints skip_lesser_values(const MacrocellWalk *walk, const __global float2 *ranges, int start, const Ray *ray, ints k,
                        float sign, floats best, ints is_active)
{
    while (ANY(is_active)) {
        Vec3 p = position(ray, TO_FLOATS(k) + 0.5f);
        const ints macrocell = start + enter_macrocell(walk, &p);
#define GREATEST(i) (sign > 0 ? ranges[i].y : -ranges[i].x)
        is_active = is_active && (floats)(EACH_LANE(GREATEST, macrocell)) <= best;
        if (!ANY(is_active))
            break;
        k += is_active ? steps_to_leave(walk, p, (floats)(1)) : 0;
        is_active = is_active && k < UNTIL(ray, ray->count);
    }
    return k;
}
