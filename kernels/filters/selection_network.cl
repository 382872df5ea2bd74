// Finds a rank of a small window, by a selection network, in the box that pad.cl has filled. An item walks
// `depth` planes along z. It sorts each plane's part of the window once, and keeps that for the next results.

#include "filters/elements.cl"

// Thousands of min and max as comparisons take clang minutes, and crash Intel's CPU compiler, so clang's builtins are used.
// Only that compiler defines cl_intel_vec_len_hint.
#if defined(__clang__) && __clang_major__ >= 14 && (UNALIGNED || defined(cl_intel_vec_len_hint))
#define LOW(a, b) __builtin_elementwise_min(a, b)
#define HIGH(a, b) __builtin_elementwise_max(a, b)
#else
#define LOW(a, b) min(a, b)
#define HIGH(a, b) max(a, b)
#endif

#if UNALIGNED
#define TAP(dz, dy, dx) READ_UNALIGNED(WORK, SPAN(box, at + (dz) * plane + (dy) * pitch + (dx), LANES))
#else
#define TAP(dz, dy, dx) box[at + (dz) * plane + (dy) * pitch + (dx)]
#endif
#define PLACE(dz) (ROW(to, corner.z + z + (dz), corner.y + y) + corner.x + x)
#define RESULT(dz, value)                                              \
    PREFETCH_AT(target, PLACE(dz) * size_of(TYPE) + 128);              \
    if (z + (dz) < z_stop)                                             \
        store(target, PLACE(dz), TYPE, value)

__kernel FLATTEN void selection_network(
    const __global work *restrict box, int pitch, int height, __global byte *restrict target, GridLayout to,
    int4 corner, int4 extent, int depth)
{
    const int y = get_global_id(1), z_start = get_global_id(2) * depth, z_stop = min(z_start + depth, extent.z);
    if (y >= extent.y)
        return;
    const long plane = height * pitch;
    for (int column = get_global_id(0) * LANES; column < extent.x; column += get_global_size(0) * LANES) {
        const int x = UNALIGNED ? LESSER(column, to.last - corner.x) : column;
        long at = z_start * plane + y * pitch + x;
        $warm_up
        #pragma unroll 1
        for (int z = z_start; z < z_stop; z += STRIDE, at += STRIDE * plane) {
            $iteration
        }
    }
}
