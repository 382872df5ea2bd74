// Filters by any window, for CPUs: an item owns a row of the box that pad.cl has filled.
// A tap's w is its offset in that box. The results go to `corner`, and have `extent`.

#include "filters/elements.cl"

#if defined(RANK) || defined(NON_FLAT)
#define UNITS 1
#else
#define UNITS 4
#endif
#define TAP(u, k) READ_UNALIGNED(WORK, SPAN(box, row + xs[u] + taps[k].w, LANES))

__kernel FLATTEN void window(
    const __global work *restrict box, int pitch, int height, __global byte *restrict target, GridLayout to,
    int4 corner, int4 extent, const __global int4 *restrict taps, const __global work *restrict weights,
    int count, int takes_base, int rank, int flip, int source_type, work rounding_slack)
{
    const int y = get_global_id(1), z = get_global_id(2);
    if (y >= extent.y)
        return;
    const long row = (z * height + y) * pitch, start = ROW(to, corner.z + z, corner.y + y) + corner.x;
    const int last = LESSER(to.last - corner.x, (extent.x - 1) & -LANES);
    for (int x = 0; x < extent.x; x += UNITS * LANES) {
        int xs[UNITS];
        UNROLLED for (int u = 0; u < UNITS; u++)
            xs[u] = LESSER(x + u * LANES, last);
        #include "filters/window_reduction.cl"
        #pragma unroll 1
        for (int u = 0; u < UNITS; u++)
            store(target, start + LESSER(x + u * LANES, last), to.type, result[u]);
    }
}
