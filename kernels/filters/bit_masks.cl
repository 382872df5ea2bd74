// Erodes and dilates masks that are packed 32 voxels to a word, for GPUs. The stages are one kernel, to need one build.
// A packed row has `words` words, with its first voxel in the lowest bit. The bits beyond a row's end mean nothing.
// An unpacked row has `octets` groups of eight voxels, each of one byte.

#include "common/vectors.cl"

enum { PACK, ERODE, UNPACK };

typedef struct { int nx, ny, nz, words, octets; } MaskLayout;

// A multiplication gathers the lowest bit of four bytes into four neighbouring bits, or spreads them again.
INLINE uint gathered(uint bytes)
{
    const uint nonzero = (((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) >> 7 & 0x01010101u;
    return nonzero * 0x01020408u >> 24;
}

INLINE uint spread(uint bits) { return (bits & 15) * 0x00204081u & 0x01010101u; }

// Returns word x of a packed row, with `border` in all bits that lie outside the grid.
INLINE uint word_at(const __global uint *source, MaskLayout layout, bool has_row, uint row, int x, uint border)
{
    const bool exists = has_row && (uint)x < (uint)layout.words;
    const uint inside = !exists ? 0 : x == layout.words - 1 ? ~0u >> (-layout.nx & 31) : ~0u;
    return (source[exists ? row * layout.words + x : 0] & inside) | (border & ~inside);
}

// An item gives one word, or in UNPACK one octet. To dilate, ERODE works on the complement, for which `flip` is all ones.
__kernel FLATTEN void bit_masks(
    const __global uint *restrict source, __global uint *restrict target, const __global int4 *restrict taps,
    MaskLayout layout, int stage, int count, uint border, uint flip, uint first, uint end)
{
    const uint item = first + get_global_id(0), across = stage == UNPACK ? layout.octets : layout.words;
    if (item >= end)
        return;
    const uint row = item / across;
    const int x = item - row * across;
    if (stage == PACK) {
        uint word = 0;
        #pragma unroll
        for (int k = 0; k < 4; k++) {
            const long octet = row * layout.octets + min(4 * x + k, layout.octets - 1);
            const uint2 bytes = *(const __global uint2 *)SPAN(source, 2 * octet, 2);
            word |= (gathered(bytes.x) | gathered(bytes.y) << 4) << 8 * k;
        }
        target[item] = word;
    } else if (stage == UNPACK) {
        const uint bits = source[row * layout.words + min(x / 4, layout.words - 1)] >> 8 * (x & 3);
        *(__global uint2 *)SPAN(target, 2 * (long)item, 2) = (uint2)(spread(bits), spread(bits >> 4));
    } else {
        const int z = row / layout.ny, y = row - z * layout.ny;
        uint all_set = ~0u;
        for (int k = 0; k < count; k++) {
            const int4 tap = taps[k];
            const bool has_row = (uint)(z + tap.z) < (uint)layout.nz && (uint)(y + tap.y) < (uint)layout.ny;
            const uint from_row = row + (uint)tap.z * layout.ny + tap.y;
            const int from_x = x + (tap.x >> 5), shift = tap.x & 31;
            uint bits = word_at(source, layout, has_row, from_row, from_x, border);
            if (shift)
                bits = bits >> shift | word_at(source, layout, has_row, from_row, from_x + 1, border) << (32 - shift);
            all_set &= bits ^ flip;
        }
        target[item] = all_set ^ flip;
    }
}
