// A cubic B-spline from trilinear samples of its coefficients (Sigg and Hadwiger, 2005). Along an axis, two
// neighbours whose weights have one sign are a single sample between them, so 64 voxels take 8 samples.

#include SAMPLER

typedef struct { floats low, high, weight; } Taps;  // two places, and the weight of the higher

INLINE floats cell_centre_below(floats p) { return TO_FLOATS(TO_INTS(v_clamp(p, -1, 1e9f) + 1.5f)) - 1.5f; }

// The lower tap has weight 1 - weight.
INLINE Taps value_taps(floats p)
{
    const floats centre = cell_centre_below(p), f = v_clamp(p - centre, 0, 1), g = 1 - f;
    const floats first = g * g * g * (1.0f / 6), last = f * f * f * (1.0f / 6);
    const floats second = 2.0f / 3 - f * f * (1 - 0.5f * f), lower = first + second;
    const Taps taps = {centre - first / lower, centre + 1 + last / (1 - lower), 1 - lower};
    return taps;
}

// The lower tap has weight -weight.
INLINE Taps slope_taps(floats p)
{
    const floats centre = cell_centre_below(p), f = v_clamp(p - centre, 0, 1), g = 1 - f, weight = 0.5f + f * g;
    const Taps taps = {centre - 0.5f * g * g / weight, centre + 1 + 0.5f * f * f / weight, weight};
    return taps;
}

// Returns the spline over the plane at `z`, or the slope of that along x or y.
INLINE floats cubic_plane(VOLUME, Taps x, Taps y, floats z, int slope_axis)
{
    floats rows[2];
    LOOP_UNROLLED_ON_GPUS for (int j = 0; j < 2; j++) {
        const floats at = j ? y.high : y.low;
        const floats low = sample(voxels, size, vec3(x.low, at, z)), high = sample(voxels, size, vec3(x.high, at, z));
        rows[j] = (slope_axis == 0 ? (floats)(0) : low) + (high - low) * x.weight;
    }
    return (slope_axis == 1 ? (floats)(0) : rows[0]) + (rows[1] - rows[0]) * y.weight;
}

INLINE floats cubic(VOLUME, Taps x, Taps y, Taps z, int slope_axis)
{
    floats slabs[2];
    LOOP_UNROLLED_ON_GPUS for (int k = 0; k < 2; k++)
        slabs[k] = cubic_plane(voxels, size, x, y, k ? z.high : z.low, slope_axis);
    return (slope_axis == 2 ? (floats)(0) : slabs[0]) + (slabs[1] - slabs[0]) * z.weight;
}

INLINE floats sample_cubic(VOLUME, Vec3 p)
{
    return cubic(voxels, size, value_taps(p.x), value_taps(p.y), value_taps(p.z), -1);
}

INLINE Vec3 sample_cubic_gradient(VOLUME, Vec3 p)
{
    Vec3 gradient = v_splat((float3)(0));
    #pragma nounroll
    for (int axis = 0; axis < 3; axis++) {
        const Taps x = axis == 0 ? slope_taps(p.x) : value_taps(p.x), y = axis == 1 ? slope_taps(p.y) : value_taps(p.y);
        const Taps z = axis == 2 ? slope_taps(p.z) : value_taps(p.z);
        gradient = vec3(gradient.y, gradient.z, cubic(voxels, size, x, y, z, axis));
    }
    return gradient;
}
