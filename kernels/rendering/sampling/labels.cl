// Samples the label layer. Labels are never interpolated, but their surfaces are lit as if they were smooth.

#include "rendering/lighting/shading.cl"

#if LABELS

#define SMOOTHING_REACH 3  // voxels

INLINE ints nearest_voxel(floats p, int size) { return TO_INTS(v_clamp(p, 0, size - 1)); }

INLINE ints label_in_row(const Tables *tables, OFFSETS row, ints x)
{
    const OFFSETS at = row + TO_OFFSETS(x);
#define LABEL_AT(i) (int)tables->labels[i]
    return (ints)(EACH_LANE(LABEL_AT, at));
}

INLINE OFFSETS label_row(int3 size, floats y, floats z)
{
    return (TO_OFFSETS(nearest_voxel(z, size.z)) * (OFFSET)size.y + TO_OFFSETS(nearest_voxel(y, size.y))) * (OFFSET)size.x;
}

INLINE ints label_at(const Tables *tables, int3 size, Vec3 p)
{
    return label_in_row(tables, label_row(size, p.y, p.z), nearest_voxel(p.x, size.x));
}

// For the i-th voxel within reach of p, returns its centre, its weight in a smooth bell, and that weight's slope.
INLINE Vec3 bell(floats p, int i)
{
    const floats centre = TO_FLOATS(TO_INTS(v_clamp(p, 0, 1e9f) + 0.5f)) + (i + 0.5f - SMOOTHING_REACH);
    const floats away = (centre - p) * (1.0f / SMOOTHING_REACH), height = v_max(1 - away * away, (floats)(0));
    return vec3(centre, height * height * height, away * height * height);
}

// Returns the gradient of a blurred volume that is 1 in one label, -1 in the other, and else 0.
INLINE Vec3 label_gradient(const Tables *tables, int3 size, Vec3 p, ints one, ints other)
{
    ints columns[2 * SMOOTHING_REACH];
    Vec3 across[2 * SMOOTHING_REACH], gradient = v_splat((float3)(0));
    #pragma unroll
    for (int i = 0; i < 2 * SMOOTHING_REACH; i++) {
        across[i] = bell(p.x, i);
        columns[i] = nearest_voxel(across[i].x, size.x);
    }
    #pragma nounroll
    for (int row = 0; row < 4 * SMOOTHING_REACH * SMOOTHING_REACH; row++) {
        const Vec3 y = bell(p.y, row % (2 * SMOOTHING_REACH)), z = bell(p.z, row / (2 * SMOOTHING_REACH));
        const OFFSETS start = label_row(size, y.x, z.x);
        floats sum = 0, slope = 0;
        LOOP_UNROLLED_ON_GPUS for (int i = 0; i < 2 * SMOOTHING_REACH; i++) {
            const ints label = label_in_row(tables, start, columns[i]);
            const floats side = label == one ? (floats)(1) : label == other ? (floats)(-1) : (floats)(0);
            sum += side * across[i].y;
            slope += side * across[i].z;
        }
        gradient = v_mad((floats)(1), vec3(slope * y.y * z.y, sum * y.z * z.y, sum * y.y * z.z), gradient);
    }
    return gradient;
}

// Returns the colour of `label`, lit as the surface by which the ray entered it in the step before `at`.
INLINE Vec3 label_surface(SCENE, const Ray *ray, floats at, ints label, Vec3 colour)
{
    floats outside = v_max(at - 1, (floats)(0));
    if (!view->label_shading)
        return lit(colour, flat_lighting(THE_SCENE, position(ray, at)));
    #pragma nounroll
    for (int halving = 0; halving < 5; halving++) {
        const floats middle = 0.5f * (outside + at);
        const ints is_inside = label_at(tables, size, position(ray, middle)) == label;
        at = is_inside ? middle : at;
        outside = is_inside ? outside : middle;
    }
    const Vec3 p = position(ray, outside);
    const ints before = label_at(tables, size, p);
    const Vec3 slope = gradient_to_world(view, label_gradient(tables, size, p, label, before));
    return lit(colour, surface_lighting(THE_SCENE, ray, p, v_select(slope, ray->face, before == label), 0));
}

#endif
