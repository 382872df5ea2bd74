// Trilinear samples. Positions are in voxels, (x, y, z), from the volume's corner: voxel i spans i to i + 1.
// Rays take BATCH samples at a time: on a CPU they fill a vector, and on a GPU their reads overlap.

#if BATCH == 8
typedef float8 batch;
#define BATCH_OFFSETS (float8)(0, 1, 2, 3, 4, 5, 6, 7)
#define store_batch vstore8
#else
typedef float4 batch;
#define BATCH_OFFSETS (float4)(0, 1, 2, 3)
#define store_batch vstore4
#endif

#define LERP(a, b, t) ((a) + ((b) - (a)) * (t))

#ifdef IMAGE_SCALE

#define VOLUME __read_only image3d_t voxels, const int3 size
__constant sampler_t trilinear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

INLINE float sample_point(VOLUME, float3 p) { return IMAGE_SCALE * read_imagef(voxels, trilinear, (float4)(p, 0)).x; }

#elif BATCH == 4

#define VOLUME const __global VOXEL *restrict voxels, const int3 size

INLINE float sample_point(VOLUME, float3 p)
{
    p = clamp(p - 0.5f, (float3)(0), convert_float3(size - 1));
    const int3 cell = convert_int3(p), next = min(cell + 1, size - 1) - cell;
    const float3 f = p - convert_float3(cell);
    const OFFSET near = ((OFFSET)cell.z * size.y + cell.y) * size.x + cell.x;
    const OFFSET far = near + (OFFSET)next.z * size.y * size.x, up = next.y * size.x;
#define ALONG_X(i) LERP(VOXEL_AT(voxels, i), VOXEL_AT(voxels, i + next.x), f.x)
    const float a = ALONG_X(near), b = ALONG_X(near + up), c = ALONG_X(far), d = ALONG_X(far + up);
    const float front = LERP(a, b, f.y), back = LERP(c, d, f.y);
    return LERP(front, back, f.z);
}

#else

#define VOLUME const __global VOXEL *restrict voxels, const int3 size
#define EACH_LANE(f, i) f(i.s0), f(i.s1), f(i.s2), f(i.s3), f(i.s4), f(i.s5), f(i.s6), f(i.s7)

// Interpolates between the voxels at `i` and the next in their rows. Loads are the cost on a CPU, so where
// it can, one load fetches both.
INLINE float8 along_x(const __global VOXEL *voxels, OFFSETS i, int next, float8 f)
{
#if defined(PAIR_BITS) && PAIR_BITS == 64
#define PAIR(i) as_ulong(LOAD_UNALIGNED(float, 2, voxels + i))
    const float16 pairs = as_float16((ulong8)(EACH_LANE(PAIR, i)));
    const float8 left = pairs.even, right = pairs.odd;
#elif defined(PAIR_BITS)
#if PAIR_BITS == 32
#define PAIR(i) as_uint(LOAD_UNALIGNED(ushort, 2, (const __global ushort *)voxels + i))
#else
#define PAIR(i) as_ushort(LOAD_UNALIGNED(uchar, 2, (const __global uchar *)voxels + i))
#endif
    // Shifting to the top of a word and back down extends the sign, if WORDS has one.
    const WORDS pairs = (WORDS)(EACH_LANE(PAIR, i)) << (32 - PAIR_BITS);
    const float8 left = CONVERT(float8, as_int8(pairs << PAIR_BITS / 2 >> (32 - PAIR_BITS / 2)));
    const float8 right = CONVERT(float8, as_int8(pairs >> (32 - PAIR_BITS / 2)));
#else
#define LEFT(i) VOXEL_AT(voxels, i)
#define RIGHT(i) VOXEL_AT(voxels, i + next)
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
    const float8 a = along_x(voxels, i, next, x), b = along_x(voxels + up, i, next, x);
    const float8 c = along_x(voxels + far, i, next, x), d = along_x(voxels + far + up, i, next, x);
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

#endif

#if BATCH == 4

INLINE batch sample_batch(VOLUME, batch x, batch y, batch z)
{
#define LANE(s) sample_point(voxels, size, (float3)(x.s, y.s, z.s))
    return (batch)(LANE(s0), LANE(s1), LANE(s2), LANE(s3));
}

INLINE float3 sample_gradient(VOLUME, float3 p)
{
#define ACROSS(x, y, z) (sample_point(voxels, size, p + (float3)(x, y, z)) - sample_point(voxels, size, p - (float3)(x, y, z)))
    return 0.5f * (float3)(ACROSS(1, 0, 0), ACROSS(0, 1, 0), ACROSS(0, 0, 1));
}

#endif
