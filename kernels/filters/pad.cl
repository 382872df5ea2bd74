// Pads a box of the grid by the boundary rules, and converts it to `work`, so that a window needs neither rules nor types.
// The box starts at `corner` and has `extent`, in whole vectors.

#include "filters/elements.cl"
#include "common/boundary.cl"

// Loads the vector at x, in a plane and a row that have been folded.
INLINE vec load_around(const __global byte *data, GridLayout layout, int z, int y, int x, int rule, work cval)
{
    if (UNLIKELY((z | y) < 0))
        return (vec)(cval);
    const long row = ROW(layout, z, y);
    if (UNLIKELY(x < 0 || x > layout.nx - LANES)) {
        work voxels[LANES];
        // Unrolled, a GPU keeps the voxels in registers, and loads them side by side.
#if UNALIGNED
        #pragma unroll 1
#else
        #pragma unroll
#endif
        for (int lane = 0; lane < LANES; lane++) {
            const int at = folded(x + lane, layout.nx, rule);
            voxels[lane] = at < 0 ? cval : load_one(data, row + at, layout.type);
        }
        return LANES_OF(vload)(0, voxels);
    }
    return load(data, row + x, layout.type);
}

__kernel FLATTEN void pad(
    const __global byte *restrict source, GridLayout from, int4 rules, work cval, int flip,
    __global work *restrict box, int pitch, int4 corner, int4 extent)
{
    const int y = get_global_id(1), z = get_global_id(2);
    if (y >= extent.y)
        return;
    const int plane = folded(corner.z + z, from.nz, rules.z), row = folded(corner.y + y, from.ny, rules.y);
    for (int x = get_global_id(0) * LANES; x < extent.x; x += get_global_size(0) * LANES) {
        const vec value = load_around(source, from, plane, row, corner.x + x, rules.x, cval);
        *(__global vec *)SPAN(box, (z * extent.y + y) * pitch + x, LANES) = FLIPPED(value);
    }
}
