// The ray marcher is written once, for LANES rays at a time: one on a GPU, and eight in a CPU's vectors.
// `floats` and `ints` hold a value for each ray. Tests give `ints`, which `? :`, `&&` and `!` take lane by lane,
// and a branch is taken if ANY ray needs it. No ray's result may depend on the others in its item.
// The functions that start with v_ are OpenCL's of that name for these types, with the same order of arguments;
// only v_splat and v_scale are our own.

#include "common/vectors.cl"

#if LANES == 8
typedef float8 floats;
typedef int8 ints;
typedef uint8 uints;
typedef float16 float_pairs;
#define TO_FLOATS(value) CONVERT(float8, value)
#define TO_INTS(value) CONVERT(int8, value)
#define TO_UINTS(value) CONVERT(uint8, value)
#define CONVERT_EXPANDED(type, value) CONVERT(type, value)
#define TO_OFFSETS(value) CONVERT_EXPANDED(OFFSETS, value)
#define FIRST_LANE(value) (value).s0
#define LOOP_UNROLLED_ON_GPUS _Pragma("nounroll")
#define EACH_LANE(f, i) f(i.s0), f(i.s1), f(i.s2), f(i.s3), f(i.s4), f(i.s5), f(i.s6), f(i.s7)
#define ITEM_WIDTH 4
#define LANE_X (int8)(0, 1, 2, 3, 0, 1, 2, 3)
#define LANE_Y (int8)(0, 0, 0, 0, 1, 1, 1, 1)
#define ABS(value) as_float8(as_int8(value) & 0x7fffffff)

INLINE bool any_lane(ints test)
{
    const ulong2 both = as_ulong2(test.lo | test.hi);
    return both.x | both.y;
}
#define ANY(test) any_lane(test)
#else
typedef float floats;
typedef int ints;
typedef uint uints;
typedef float2 float_pairs;
#define TO_FLOATS(value) ((float)(value))
#define TO_INTS(value) ((int)(value))
#define TO_UINTS(value) ((uint)(value))
#define TO_OFFSETS(value) ((OFFSETS)(value))
#define FIRST_LANE(value) (value)
#define LOOP_UNROLLED_ON_GPUS _Pragma("unroll")
#define EACH_LANE(f, i) f(i)
#define ITEM_WIDTH 1
#define LANE_X 0
#define LANE_Y 0
#define ABS(value) fabs(value)
#define ANY(test) (test)
#endif

#define SAME(value) value  // for EACH_LANE

// A NaN in `a` gives `b`.
#if LANES == 8
INLINE floats v_max(floats a, floats b) { return a > b ? a : b; }
INLINE floats v_min(floats a, floats b) { return a < b ? a : b; }
#else
#define v_max(a, b) fmax(a, b)
#define v_min(a, b) fmin(a, b)
#endif
INLINE floats v_clamp(floats a, float low, float high) { return v_min(v_max(a, (floats)(low)), (floats)(high)); }

#define IS_FINITE(value) (ABS(value) < INFINITY)
#define LERP(a, b, t) ((a) + ((b) - (a)) * (t))

// A point, a direction or a colour for each ray.
typedef struct { floats x, y, z; } Vec3;

INLINE Vec3 vec3(floats x, floats y, floats z)
{
    const Vec3 result = {x, y, z};
    return result;
}

INLINE Vec3 v_splat(float3 v) { return vec3((floats)(v.x), (floats)(v.y), (floats)(v.z)); }
INLINE Vec3 v_scale(Vec3 a, floats s) { return vec3(a.x * s, a.y * s, a.z * s); }
INLINE Vec3 v_mad(floats s, Vec3 a, Vec3 b) { return vec3(b.x + s * a.x, b.y + s * a.y, b.z + s * a.z); }
INLINE Vec3 v_mix(Vec3 a, Vec3 b, floats t) { return vec3(LERP(a.x, b.x, t), LERP(a.y, b.y, t), LERP(a.z, b.z, t)); }
INLINE floats v_dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE Vec3 v_select(Vec3 a, Vec3 b, ints test) { return vec3(test ? b.x : a.x, test ? b.y : a.y, test ? b.z : a.z); }

// A table's entry for each ray: its xyz, and its w.
typedef struct { Vec3 first; floats last; } Gathered;

INLINE Gathered gather(const __global float4 *entries, ints i)
{
#if LANES == 8
    // The transposition stays within the halves of a vector, where shuffles are cheapest.
    float8 a = (float8)(entries[i.s0], entries[i.s4]), b = (float8)(entries[i.s1], entries[i.s5]);
    float8 c = (float8)(entries[i.s2], entries[i.s6]), d = (float8)(entries[i.s3], entries[i.s7]);
    // LLVM would else take the entries apart, and load many of their numbers one by one.
    OPAQUE("x", a); OPAQUE("x", b); OPAQUE("x", c); OPAQUE("x", d);
#define PAIRS(p, q, k, l, m, n) as_long4((float8)(p.k, q.k, p.l, q.l, p.m, q.m, p.n, q.n))
    const long4 ab_xy = PAIRS(a, b, s0, s1, s4, s5), ab_zw = PAIRS(a, b, s2, s3, s6, s7);
    const long4 cd_xy = PAIRS(c, d, s0, s1, s4, s5), cd_zw = PAIRS(c, d, s2, s3, s6, s7);
#define JOINED(p, q, m, n) as_float8((long4)(p.m, q.m, p.n, q.n))
    const Gathered found = {vec3(JOINED(ab_xy, cd_xy, s0, s2), JOINED(ab_xy, cd_xy, s1, s3), JOINED(ab_zw, cd_zw, s0, s2)),
                            JOINED(ab_zw, cd_zw, s1, s3)};
#else
    const float4 entry = entries[i];
    const Gathered found = {v_splat(entry.xyz), entry.w};
#endif
    return found;
}

// Each sampling/trilinear_*.cl defines VOXELS, the type of the kernel's argument, `sample` and `sample_gradient`.
// Positions are in voxels, (x, y, z), from the volume's corner: voxel i spans i to i + 1.
#define VOLUME VOXELS voxels, const int3 size
