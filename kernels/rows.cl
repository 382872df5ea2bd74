// Rows, for CPUs: an item owns `height` whole rows and walks `depth` planes along z, so that the planes it
// needs again are still in its core's cache. A row is done in explicit vectors: plain unaligned reads in
// the middle, and the boundary rules only at its ends.

// The vectors that reach past a row's ends are the same in every row, so their folds are worked out once.
#define TABLE_SLOT(x) (VECTORS_ASIDE + (x) / LANES - ((x) < 0 ? 0 : nx / LANES))
#define TABULATE(table, low, high)                                                                       \
    LaneFolds table[2 * VECTORS_ASIDE + 1];                                                              \
    _Pragma("nounroll") for (int v = -VECTORS_ASIDE; v <= VECTORS_ASIDE; v++)                            \
        table[VECTORS_ASIDE + v] = fold_lanes((v < 0 ? v : v + nx / LANES) * LANES + LANE_OFFSETS, nx, low, high)

__kernel FLATTEN void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth, int height)
{
    const Grid grid = {nx, ny, nz};
    const int y_start = y_first + get_global_id(0) * height, y_stop = min(y_start + height, y_end);
    const int z_start = z_first + get_global_id(1) * depth, z_stop = min(z_start + depth, z_end);
    const int inner_last = nx - LANES - REACH_RIGHT;
    $tables

    for (int z = z_start; z < z_stop; z++) {
        $planes
        for (int y = y_start; y < y_stop; y++) {
            $rows
            for (int x = 0; x < nx; x += LANES) {
                if (x == INNER_FIRST && plain_row) {
                    for (; x <= inner_last; x += LANES) {
                        $inner
                    }
                    if (x >= nx)
                        break;
                }
                $edge
            }
        }
    }
}
