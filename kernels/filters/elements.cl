// Loads and stores voxels of any type, as the filters compute with them. The type is an argument, so one build serves all.
// `work` is a real; or with KEYS an integer that sorts as the voxels do, so that comparing is exact. NaN is greatest.
// A `vec` is LANES neighbouring voxels of a row. It is aligned, unless rows are UNALIGNED.

#include "common/vectors.cl"

enum { BOOL, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64 };

// `last` is where a row's last vector starts. In a row without padding it overlaps the one before.
typedef struct { int nx, ny, nz, pitch, height, type, last; } GridLayout;
#define ROW(layout, z, y) (((long)(z) * (layout).height + (y)) * (layout).pitch)

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define EXPANDED(macro, a, b) macro(a, b)
#define UNROLLED _Pragma("unroll")
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define BYTES(type, count) SPAN(data, index * sizeof(type), (count) * sizeof(type))
#define GET_ONE(type) (*(const __global type *)BYTES(type, 1))
#define AS_ONE(type, value) ((type)(value))
#if LANES == 1
#define LANES_OF(type) type
#define AS(type, value) AS_ONE(type, value)
#else
#define LANES_OF(type) JOIN(type, LANES)
#define AS(type, value) EXPANDED(CONVERT, LANES_OF(type), value)
#endif
#if UNALIGNED
#define READ_UNALIGNED(type, pointer) LOAD_UNALIGNED(type, 8, (const __global type *)(pointer))
#define WRITE_UNALIGNED(type, pointer, value) STORE_UNALIGNED(type, 8, (__global type *)(pointer), value)
#define GET(type) READ_UNALIGNED(type, BYTES(type, LANES))
#define PUT(type, value) WRITE_UNALIGNED(type, BYTES(type, LANES), AS(type, value))
#else
#define GET(type) (*(const __global LANES_OF(type) *)BYTES(type, LANES))
#define PUT(type, value) (*(__global LANES_OF(type) *)BYTES(type, LANES) = AS(type, value))
#endif

typedef uchar byte;
typedef WORK work;
typedef LANES_OF(WORK) vec;

INLINE int size_of(int type)
{
    return type <= I8 ? 1 : type <= I16 || type == F16 ? 2 : type <= I32 || type == F32 ? 4 : 8;
}

#if KEYS
// A float's bits are in order once the negative ones are reversed. `top` is all bits but the sign.
#define REVERSED(bits, top) ((bits) < 0 ? (bits) ^ (top) : (bits))
#define ORDERED(bits, top, infinity) (((bits) & (top)) > (infinity) ? (bits) & (top) : REVERSED(bits, top))
#if WIDE
#define CASES(get, as, halves)                                            \
    case U64: return as(long, get(ulong)) ^ LONG_MIN;                     \
    case I64: return get(long);                                           \
    default: return ORDERED(get(long), LONG_MAX, 0x7ff0000000000000L);
#else
#define CASES(get, as, halves)                                            \
    case BOOL: case U8: return as(int, get(uchar));                       \
    case I8: return as(int, get(char));                                   \
    case U16: return as(int, get(ushort));                                \
    case I16: return as(int, get(short));                                 \
    case U32: return get(int) ^ INT_MIN;                                  \
    case I32: return get(int);                                            \
    case F16: return ORDERED(as(int, get(short)), 0x7fff, 0x7c00);        \
    default: return ORDERED(get(int), INT_MAX, 0x7f800000);
#endif
#else
#define CASES(get, as, halves)                                            \
    case BOOL: case U8: return as(WORK, as(int, get(uchar)));             \
    case I8: return as(WORK, as(int, get(char)));                         \
    case U16: return as(WORK, as(int, get(ushort)));                      \
    case I16: return as(WORK, as(int, get(short)));                       \
    case U32: return as(WORK, get(uint));                                 \
    case I32: return as(WORK, get(int));                                  \
    case U64: return as(WORK, get(ulong));                                \
    case I64: return as(WORK, get(long));                                 \
    case F16: return as(WORK, halves);                                    \
    case F32: return as(WORK, get(float));                                \
    default: return get(WORK);
#endif

INLINE vec load(const __global byte *data, long index, int type)
{
    switch (type) { CASES(GET, AS, LANES_OF(vload_half)(0, (const __global half *)BYTES(short, LANES))) }
}

INLINE work load_one(const __global byte *data, long index, int type)
{
    switch (type) { CASES(GET_ONE, AS_ONE, vload_half(0, (const __global half *)BYTES(short, 1))) }
}

#if KEYS
INLINE void store(__global byte *data, long index, int type, vec key)
{
    switch (type) {
#if WIDE
    case U64: PUT(long, key ^ LONG_MIN); break;
    case I64: PUT(long, key); break;
    default: PUT(long, REVERSED(key, LONG_MAX));
#else
    case BOOL: PUT(uchar, (key > 0) & 1); break;
    case U8: case I8: PUT(uchar, key); break;
    case U16: case I16: PUT(ushort, key); break;
    case U32: PUT(int, key ^ INT_MIN); break;
    case I32: PUT(int, key); break;
    case F16: PUT(short, REVERSED(key, 0x7fff)); break;
    default: PUT(int, REVERSED(key, INT_MAX));
#endif
    }
}

INLINE vec quantize(vec key, int type, work rounding_slack) { return key; }
#else
#if WIDE
#define WHOLE long
#else
#define WHOLE int
#endif

// Integers are cut towards zero and wrap around, as in SciPy.
INLINE void store(__global byte *data, long index, int type, vec value)
{
    switch (type) {
    case BOOL: PUT(uchar, ((AS(WHOLE, value) & 255) != 0) & 1); break;
    case U8: case I8: PUT(uchar, AS(WHOLE, value)); break;
    case U16: case I16: PUT(ushort, AS(WHOLE, value)); break;
    case U32: case I32: PUT(uint, AS(long, value)); break;
    case U64: PUT(long, AS(long, value < (work)0x1p63f ? value : value - (work)0x1p64f)); break;
    case I64: PUT(long, value); break;
    case F16: {
        LANES_OF(ushort) bits;
        LANES_OF(vstore_half)(AS(float, value), 0, (half *)&bits);
        PUT(ushort, bits);
        break;
    }
    case F32: PUT(float, value); break;
    default: PUT(WORK, value);
    }
}

// Returns what `value` would be if it were stored and loaded. A sum that should be whole may have come out a little
// short, so integers first grow by the share `rounding_slack`.
INLINE vec quantize(vec value, int type, work rounding_slack)
{
    if (type >= F16)
        return type == F32 ? AS(WORK, AS(float, value)) : value;
    const vec step = value * rounding_slack, most = (vec)(0.49f);
    value += LESSER(GREATER(step, -most), most);
    const int bits = 8 * size_of(type);
    if (bits >= 8 * sizeof(WHOLE))
        return trunc(value);
    const WHOLE span = (WHOLE)1 << bits, below = type == I8 || type == I16 || type == I32 ? span / 2 : 0;
    return AS(WORK, ((AS(WHOLE, value) + below) & (span - 1)) - below);
}
#endif

// ACCUMULATE adds one tap to a result: a weighted sum of reals, or the least of keys. To find the greatest instead,
// keys are FLIPPED on the way in and out.
#if KEYS
#define IDENTITY ((work)(WIDE ? LONG_MAX : INT_MAX))
#define ACCUMULATE(result, value, weight) LESSER(result, value)
#define FLIPPED(value) ((value) ^ (work)flip)
#else
#define IDENTITY ((work)0)
#define ACCUMULATE(result, value, weight) ((result) + (weight) * (value))
#define FLIPPED(value) (value)
#endif
