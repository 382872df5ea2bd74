// 2.5D blocking with register queues, for GPUs: an item owns ROWS vectors, one above the other, and walks `depth`
// planes along z. Values that a later plane needs again wait in the queues, so each is read once.
// Reads are plain and come first; only items at a face then branch to a boundary fix-up.

#include "stencils/point_update.cl"

__kernel FLATTEN void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    const Grid grid = {nx, ny, nz};
    const int x = (int)get_global_id(0) * LANES - OVERHANG_X;
    const int y = y_first + get_global_id(1) * ROWS;
    const int z_start = z_first + get_global_id(2) * depth;
    const int z_stop = min(z_start + depth, z_end);
    if (x >= nx + OVERHANG_X || y >= y_end)
        return;

    $numbers
    $setup

    {
        const int z = z_start;
        $warm_up
    }
    #pragma unroll 1
    for (int z = z_start; z < z_stop; z++) {
        $advance
        $fetch
        $prefetch
        $fixup

        $update
    }
}
