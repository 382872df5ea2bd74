// Trilinear interpolation from a buffer, eight samples at a time, for CPUs.

#include "rendering/core/lanes.cl"
#include "rendering/sampling/voxels.cl"

#define VOXELS const __global VOXEL *

typedef struct { floats left, right; } Pair;

#if defined(PAIR_BITS) && PAIR_BITS < 64
// Shifting to the top of a word and back down extends the sign, if WORDS has one.
INLINE Pair pair_in(WORDS top)
{
    const Pair pair = {TO_FLOATS(as_int8(top << PAIR_BITS / 2 >> (32 - PAIR_BITS / 2))), TO_FLOATS(as_int8(top >> (32 - PAIR_BITS / 2)))};
    return pair;
}
#endif

// Loads the voxels at `start + i`, and the next in their rows. Loads are the cost on a CPU, so where it can, one load
// fetches both.
INLINE Pair pair_at(VOLUME, size_t start, OFFSETS i)
{
    REBASE(voxels, start);
#if defined(PAIR_BITS) && PAIR_BITS == 64
#define PAIR(i) as_ulong(LOAD_UNALIGNED(float, 2, SPAN(voxels, start + i, 2)))
    const float16 pairs = as_float16((ulong8)(EACH_LANE(PAIR, i)));
    const Pair pair = {pairs.even, pairs.odd};
#elif defined(PAIR_BITS)
#if PAIR_BITS == 32
#define PAIR(i) as_uint(LOAD_UNALIGNED(ushort, 2, (const __global ushort *)SPAN(voxels, start + i, 2)))
#else
#define PAIR(i) as_ushort(LOAD_UNALIGNED(uchar, 2, (const __global uchar *)SPAN(voxels, start + i, 2)))
#endif
    const Pair pair = pair_in((WORDS)(EACH_LANE(PAIR, i)) << (32 - PAIR_BITS));
#else
#define LEFT(i) VOXEL_AT(voxels, start + i)
#define RIGHT(i) VOXEL_AT(voxels, start + i + (size.x > 1))
    const Pair pair = {(floats)(EACH_LANE(LEFT, i)), (floats)(EACH_LANE(RIGHT, i))};
#endif
    return pair;
}

typedef struct { Pair low, high; } Quad;

// Loads four voxels of a row, with one load if they have 16 bits.
INLINE Quad quad_at(VOLUME, size_t start, OFFSETS i)
{
#if defined(PAIR_BITS) && PAIR_BITS == 32
    REBASE(voxels, start);
#define QUAD(k) as_ulong(LOAD_UNALIGNED(ushort, 4, (const __global ushort *)SPAN(voxels, start + i.k, 4)))
    // In this order, the shuffles stay within the halves of a vector.
    uint8 a = as_uint8((ulong4)(QUAD(s0), QUAD(s1), QUAD(s4), QUAD(s5))), b = as_uint8((ulong4)(QUAD(s2), QUAD(s3), QUAD(s6), QUAD(s7)));
    OPAQUE("x", a); OPAQUE("x", b);
#define HALF_OF_EACH(m, n) CONVERT_EXPANDED(WORDS, ((uint8)(a.m, b.m, a.n, b.n)))
    const Quad quad = {pair_in(HALF_OF_EACH(s02, s46)), pair_in(HALF_OF_EACH(s13, s57))};
#else
    const Quad quad = {pair_at(voxels, size, start, i), pair_at(voxels, size, start + 2, i)};
#endif
    return quad;
}

INLINE floats along_x(VOLUME, size_t start, OFFSETS i, floats fraction)
{
    const Pair pair = pair_at(voxels, size, start, i);
    return LERP(pair.left, pair.right, fraction);
}

// Returns the cell of each coordinate along one axis, at least `margin` from its ends. Leaves the fraction in `p`.
INLINE OFFSETS split(floats *p, int size, int margin)
{
    const floats inside = v_clamp(*p - 0.5f, margin, size - 1 - margin);
    const ints cell = TO_INTS(inside), last = max(size - 2 - margin, 0);
    const ints result = cell < last ? cell : last;
    *p = inside - TO_FLOATS(result);
    return TO_OFFSETS(result - margin);
}

// A site is the first voxel that a position needs, and its fractions within its cell.
typedef struct { OFFSETS offset; Vec3 fractions; } SampleSite;

INLINE SampleSite locate(Vec3 p, int3 size, int margin)
{
    const OFFSETS column = split(&p.x, size.x, margin), row = split(&p.y, size.y, margin), plane = split(&p.z, size.z, margin);
    const SampleSite site = {(plane * (OFFSET)size.y + row) * (OFFSET)size.x + column, p};
    return site;
}

INLINE floats sample_site(VOLUME, SampleSite site)
{
    const OFFSETS i = site.offset;
    const Vec3 p = site.fractions;
    const size_t up = size.y > 1 ? size.x : 0, far = size.z > 1 ? (size_t)size.x * size.y : 0;
    const floats a = along_x(voxels, size, 0, i, p.x), b = along_x(voxels, size, up, i, p.x);
    const floats c = along_x(voxels, size, far, i, p.x), d = along_x(voxels, size, far + up, i, p.x);
    const floats front = LERP(a, b, p.y), back = LERP(c, d, p.y);
    return LERP(front, back, p.z);
}

INLINE floats sample(VOLUME, Vec3 p) { return sample_site(voxels, size, locate(p, size, 0)); }

INLINE ints is_inner(Vec3 p, int3 size)
{
#define IS_INNER(axis) (p.axis >= 1.5f && p.axis < size.axis - 1.5f)
    return IS_INNER(x) && IS_INNER(y) && IS_INNER(z);
}

// The six samples around an inner position share their fractions and most of their voxels with its own, which is left in
// `value`. The site has a margin of one.
INLINE Vec3 inner_gradient(VOLUME, SampleSite site, floats *value)
{
    const OFFSETS i = site.offset;
    const Vec3 p = site.fractions;
    const size_t up = size.x, far = (size_t)size.x * size.y;
    floats values[2], across[2], upwards[2], outer[2];
    #pragma unroll
    for (int k = 0; k < 2; k++) {
        const size_t plane = (k + 1) * far, beyond = 3 * k * far + up + 1;
        floats rows[2], slopes[2];
        #pragma unroll
        for (int j = 0; j < 2; j++) {
            const Quad quad = quad_at(voxels, size, plane + (j + 1) * up, i);
            const Pair low = quad.low, high = quad.high;
            rows[j] = LERP(low.right, high.left, p.x);
            slopes[j] = LERP(high.left - low.left, high.right - low.right, p.x);
        }
        const floats below = along_x(voxels, size, plane + 1, i, p.x), above = along_x(voxels, size, plane + 3 * up + 1, i, p.x);
        const floats first = along_x(voxels, size, beyond, i, p.x), second = along_x(voxels, size, beyond + up, i, p.x);
        values[k] = LERP(rows[0], rows[1], p.y);
        across[k] = LERP(slopes[0], slopes[1], p.y);
        upwards[k] = LERP(rows[1] - below, above - rows[0], p.y);
        outer[k] = LERP(first, second, p.y);
    }
    *value = LERP(values[0], values[1], p.z);
    const floats deeper = LERP(values[1] - outer[0], outer[1] - values[0], p.z);
    return v_scale(vec3(LERP(across[0], across[1], p.z), LERP(upwards[0], upwards[1], p.z), deeper), (floats)(0.5f));
}

// Returns the gradient per voxel, by central differences.
INLINE Vec3 sample_gradient(VOLUME, Vec3 p)
{
    const ints is_inside = is_inner(p, size);
    Vec3 gradient = v_splat((float3)(0));
    floats value;
    if (ANY(is_inside))
        gradient = inner_gradient(voxels, size, locate(p, size, 1), &value);
    if (ANY(!is_inside)) {
        floats around[6];
        #pragma nounroll
        for (int side = 0; side < 6; side++) {
            const float3 axis = (float3)(side / 2 == 0, side / 2 == 1, side / 2 == 2);
            around[side] = sample(voxels, size, v_mad((floats)(side % 2 ? -1 : 1), v_splat(axis), p));
        }
        const Vec3 differences = vec3(around[0] - around[1], around[2] - around[3], around[4] - around[5]);
        gradient = v_select(v_scale(differences, (floats)(0.5f)), gradient, is_inside);
    }
    return gradient;
}

// Does what `sample_site` does for an inner position, and leaves its gradient too.
INLINE floats sample_site_and_gradient(VOLUME, SampleSite site, Vec3 *gradient)
{
    floats value;
    site.offset -= ((OFFSET)size.y + 1) * size.x + 1;
    *gradient = inner_gradient(voxels, size, site, &value);
    return value;
}
