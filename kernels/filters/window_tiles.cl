// Filters by any window, for GPUs and for every path: a group owns a tile of the box that pad.cl has filled.
// A vector's lanes are four rows, so that neighbouring items read neighbouring voxels whatever the tap.
// A tap's w is its offset in the box, or with LOCAL_VOXELS in the group's copy of `reach` voxels.

#include "filters/elements.cl"

#define UNITS 1
#define TILE_Y (4 * GROUP_Y)

#if defined(IMAGE)
__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;

INLINE work texel_part(BOX box, int x, int y, int z)
{
    const vec texel = READ_IMAGE(box, exact, (int4)(x >> 2, y, z, 0));
    return x & 2 ? (x & 1 ? texel.w : texel.z) : (x & 1 ? texel.y : texel.x);
}
#define VOXEL(lane, k) texel_part(box, x + taps[k].x, ys.lane + taps[k].y, z + taps[k].z)
#elif defined(LOCAL_VOXELS)
#define VOXEL(lane, k) copy[starts.lane + taps[k].w]
#else
#define VOXEL(lane, k) box[starts.lane + taps[k].w]
#endif
#define TAP(u, k) (vec)(VOXEL(x, k), VOXEL(y, k), VOXEL(z, k), VOXEL(w, k))

__kernel FLATTEN __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void window(
#if defined(IMAGE)
    BOX box,
#else
    const __global work *restrict box,
#endif
    int pitch, int height, __global byte *restrict target, GridLayout to, int4 corner, int4 extent,
    const __global int4 *restrict taps, const __global work *restrict weights,
    int count, int takes_base, int rank, int flip, int source_type, work rounding_slack, int4 reach)
{
    const int column = get_local_id(0), row = get_local_id(1), item = row * GROUP_X + column;
    const int tile_x = get_group_id(0) * GROUP_X, tile_y = get_group_id(1) * TILE_Y, z = get_group_id(2);
    const int x = min(tile_x + column, extent.x - 1);
    const int4 ys = min(tile_y + 4 * row + (int4)(0, 1, 2, 3), (int4)(extent.y - 1));
#if defined(LOCAL_VOXELS)
    __local work copy[LOCAL_VOXELS];
    for (int line = row; line < reach.z * reach.y; line += GROUP_Y) {
        const int start = ((z + line / reach.y) * height + min(tile_y + line % reach.y, height - 1)) * pitch;
        for (int i = column; i < reach.x; i += GROUP_X)
            copy[line * reach.x + i] = box[start + min(tile_x + i, pitch - 1)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int4 starts = (ys - tile_y) * reach.x + x - tile_x;
#else
    const int4 starts = (z * height + ys) * pitch + x;
#endif

    #include "filters/window_reduction.cl"

    // Stores want four voxels of one row.
    __local work transposed[TILE_Y * GROUP_X];
    __local work *const mine = transposed + 4 * row * GROUP_X + column;
    mine[0] = result[0].x, mine[GROUP_X] = result[0].y, mine[2 * GROUP_X] = result[0].z, mine[3 * GROUP_X] = result[0].w;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int out_x = tile_x + 4 * item % GROUP_X, out_y = tile_y + 4 * item / GROUP_X;
    if (out_x < extent.x && out_y < extent.y)
        store(target, ROW(to, corner.z + z, corner.y + out_y) + corner.x + out_x, to.type, vload4(item, transposed));
}
