// Tiling in local memory (after Micikevicius, 2009): a group walks `depth` planes along z, and shares each plane, with its
// halo, through local memory. An item keeps its own column in a register queue.
// Tiles form a ring with one spare slot, so a plane costs one barrier, and the reads for the next plane are
// under way while this one is computed.

#include "stencils/point_update.cl"

// Locates cell `i` of the halo around a tile: whole rows above and below it, then the cells beside it.
INLINE int2 halo_cell(int i, int reach_x, int reach_y)
{
    const int width = GROUP_X + 2 * reach_x;
    if (i < 2 * reach_y * width) {
        const int row = i / width;
        return (int2)(i % width - reach_x, row < reach_y ? row - reach_y : row - reach_y + GROUP_Y);
    }
    i -= 2 * reach_y * width;
    const int beside = max(2 * reach_x, 1), column = i % beside;
    return (int2)(column < reach_x ? column - reach_x : column - reach_x + GROUP_X, i / beside);
}

__kernel FLATTEN __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    const Grid grid = {nx, ny, nz};
    const int column = get_local_id(0), row = get_local_id(1), item = row * GROUP_X + column;
    const int tile_x = (int)get_group_id(0) * GROUP_X * LANES - OVERHANG_X, tile_y = y_first + get_group_id(1) * GROUP_Y;
    const int x = tile_x + column * LANES, y = tile_y + row;
    const int z_start = z_first + get_group_id(2) * depth;
    const int z_stop = min(z_start + depth, z_end);

    $numbers
    $setup

    for (int z = z_start - WARM_UP; z < z_stop; z++) {
        const uint turn = z - z_start + WARM_UP;
        $fixup

        $share

        barrier(CLK_LOCAL_MEM_FENCE);
        // These reads come after the barrier, which would wait for them.
        $fetch
        $prefetch

        if (z >= z_start && x < nx + OVERHANG_X && y < y_end) {
            $update
        }
    }
}
