// Looped weighted sums, for stencils with large tables of weights, on every path: an item owns ROWS vectors, one above the
// other, and loops over the planes and rows of each table. A row of the field is read once for all of them.
// On the local path the group first shares the plane through a tile.

#include "stencils/point_update.cl"

// This marks a tap that the stencil does not have. A weight of zero would let a NaN there reach the result.
#define GAP 1e30f
#define UNLESS_GAP(weight, value) ((weight) == GAP ? (vec)(0) : (value))

// All sums share one table, since a device may allow only eight `__constant` arguments, and each table may count as one.
__constant real weights[] = {
    $table
};

__kernel FLATTEN void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    const Grid grid = {nx, ny, nz};
    const int x = (int)get_global_id(0) * LANES - OVERHANG_X;
    const int y_top = y_first + get_global_id(1) * ROWS;
    const int z = z_first + get_global_id(2);
    const bool idle = x >= nx + OVERHANG_X || y_top >= y_end;
    $numbers
    $setup

    $sums

    #pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const int y = y_top + row;
        if (idle || y >= y_end)
            return;
        $update
    }
}
