// Copies a grid with any strides to another, and casts it as NumPy's `astype` does. Strides are (x, y, z, offset), in
// elements. An item writes one WORD, which holds PER_WORD voxels, since some devices cannot store under 32 bits.

#include "common/vectors.cl"

#if FROM_HALF
#define READ(i) vload_half(0, SPAN(source, i, 1))
#elif FROM_BFLOAT
#define READ(i) as_float((uint)source[i] << 16)
#else
#define READ(i) source[i]
#endif

INLINE WORD cast(VALUE value)
{
#if TO_BOOL
    return value != 0;
#elif TO_HALF
    ushort bits;
    vstore_half(value, 0, (half *)&bits);
    return bits;
#elif PER_WORD > 1
    return (uint)(long)value & ((1u << 32 / PER_WORD) - 1);
#else
    return (WORD)(BY_WAY_OF)value;
#endif
}

__kernel void convert(const __global ELEMENT *source, long4 from, __global WORD *target, long4 to, int4 size)
{
    const int x = get_global_id(0) * PER_WORD;
    if (x >= size.x)
        return;
    for (int z = get_global_id(2); z < size.z; z += get_global_size(2))
        for (int y = get_global_id(1); y < size.y; y += get_global_size(1)) {
            const long first = from.w + z * from.z + y * from.y + x * from.x;
            WORD word = cast(READ(first));
#if PER_WORD > 1
            for (int i = 1; i < PER_WORD && x + i < size.x; i++)
                word |= cast(READ(first + i * from.x)) << i * (32 / PER_WORD);
#endif
            target[(to.w + z * to.z + y * to.y + x * to.x) / PER_WORD] = word;
        }
}
