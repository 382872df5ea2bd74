// Eight trilinear samples by hand, one a lane, for CPUs.

#define VOXELS const __global VOXEL *
#define CONVERT_EXPANDED(type, value) CONVERT(type, value)
#define TO_OFFSETS(value) CONVERT_EXPANDED(OFFSETS, value)
#define EACH_LANE(f, i) f(i.s0), f(i.s1), f(i.s2), f(i.s3), f(i.s4), f(i.s5), f(i.s6), f(i.s7)

// Interpolates between the voxels at `start + i` and the next in their rows. Loads are the cost on a CPU, so where
// it can, one load fetches both.
INLINE float8 along_x(const __global VOXEL *voxels, size_t start, OFFSETS i, int next, float8 f)
{
#if defined(PAIR_BITS) && PAIR_BITS == 64
#define PAIR(i) as_ulong(LOAD_UNALIGNED(float, 2, SPAN(voxels, start + i, 2)))
    const float16 pairs = as_float16((ulong8)(EACH_LANE(PAIR, i)));
    const float8 left = pairs.even, right = pairs.odd;
#elif defined(PAIR_BITS)
#if PAIR_BITS == 32
#define PAIR(i) as_uint(LOAD_UNALIGNED(ushort, 2, (const __global ushort *)SPAN(voxels, start + i, 2)))
#else
#define PAIR(i) as_ushort(LOAD_UNALIGNED(uchar, 2, (const __global uchar *)SPAN(voxels, start + i, 2)))
#endif
    // Shifting to the top of a word and back down extends the sign, if WORDS has one.
    const WORDS pairs = (WORDS)(EACH_LANE(PAIR, i)) << (32 - PAIR_BITS);
    const float8 left = CONVERT(float8, as_int8(pairs << PAIR_BITS / 2 >> (32 - PAIR_BITS / 2)));
    const float8 right = CONVERT(float8, as_int8(pairs >> (32 - PAIR_BITS / 2)));
#else
#define LEFT(i) VOXEL_AT(voxels, start + i)
#define RIGHT(i) VOXEL_AT(voxels, start + i + next)
    const float8 left = (float8)(EACH_LANE(LEFT, i)), right = (float8)(EACH_LANE(RIGHT, i));
#endif
    return LERP(left, right, f);
}

// The cell of each coordinate along one axis, leaving the fraction in `p`.
INLINE int8 split(float8 *p, int size)
{
    const float8 last = size - 1, shifted = *p - 0.5f;
    const float8 above = shifted > 0 ? shifted : 0, within = above < last ? above : last;
    const int8 cell = CONVERT(int8, within), last_cell = max(size - 2, 0);
    const int8 result = cell < last_cell ? cell : last_cell;
    *p = within - CONVERT(float8, result);
    return result;
}

INLINE batch sample_batch(VOLUME, batch x, batch y, batch z)
{
    const OFFSETS column = TO_OFFSETS(split(&x, size.x)), row = TO_OFFSETS(split(&y, size.y));
    const OFFSETS i = (TO_OFFSETS(split(&z, size.z)) * (OFFSET)size.y + row) * (OFFSET)size.x + column;
    const size_t up = size.y > 1 ? size.x : 0, far = size.z > 1 ? (size_t)size.x * size.y : 0;
    const int next = size.x > 1;
    const float8 a = along_x(voxels, 0, i, next, x), b = along_x(voxels, up, i, next, x);
    const float8 c = along_x(voxels, far, i, next, x), d = along_x(voxels, far + up, i, next, x);
    const float8 front = LERP(a, b, y), back = LERP(c, d, y);
    return LERP(front, back, z);
}

// Central differences, a voxel.
INLINE float3 sample_gradient(VOLUME, float3 p)
{
    const float8 around = sample_batch(voxels, size, p.x + (float8)(1, 0, 0, 0, -1, 0, 0, 0),
                                       p.y + (float8)(0, 1, 0, 0, 0, -1, 0, 0), p.z + (float8)(0, 0, 1, 0, 0, 0, -1, 0));
    return 0.5f * (around.lo - around.hi).xyz;
}
