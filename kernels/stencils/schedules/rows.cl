// Cache blocking by rows, for CPUs: an item owns `height` whole rows and walks `depth` planes along z, so that the
// planes it needs again are still in its core's cache. A row is done in explicit vectors: plain unaligned reads in
// the middle, and the boundary rules only at its ends. Quick rows, which are whole vectors long and far from
// the faces of y, have a loop of their own, in which those rules are mere shuffles.
// If SCRIPTED, an item instead does a list of tasks, each a box in one of several time steps, and swaps the grids between steps.

#include "stencils/point_update.cl"

// The vectors that reach past a row's ends are the same in every row, so their folds are worked out once.
#define TABLE_SLOT(x) (VECTORS_ASIDE + (x) / LANES - ((x) < 0 ? 0 : nx / LANES))
#define TABULATE(table, low, high)                                                                       \
    LaneFolds table[2 * VECTORS_ASIDE + 1];                                                              \
    _Pragma("nounroll") for (int v = -VECTORS_ASIDE; v <= VECTORS_ASIDE; v++)                            \
        table[VECTORS_ASIDE + v] = fold_lanes((v < 0 ? v : v + nx / LANES) * LANES + LANE_OFFSETS, nx, low, high)

#define LANE_LIST(v) v.s0, v.s1, v.s2, v.s3, v.s4, v.s5, v.s6, v.s7

// Returns the vector that starts `first` lanes into `low`, and goes on into `high`.
#define DEFINE_STRADDLE(type, element)                                              \
    INLINE type straddle_##type(type low, type high, int first)                     \
    {                                                                               \
        const element both[] = {LANE_LIST(low), LANE_LIST(high)}, *at = both + first; \
        return (type)(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]);      \
    }
DEFINE_STRADDLE(vec, real)
DEFINE_STRADDLE(wide, long)

#if SCRIPTED
#define WORK const __global int *restrict script
#else
#define WORK PART, int depth, int height
#endif

__kernel FLATTEN void stencil(
    $parameters
    int nx, int ny, int nz, WORK)
{
    const Grid grid = {nx, ny, nz};
    const int inner_last = nx - LANES - REACH_RIGHT;
    $numbers
    $tables

#if SCRIPTED
    $note_buffers
    for (int task = script[get_global_id(0)], step = 0; task < script[get_global_id(0) + 1]; task += 5) {
        if (script[task] < step) {
            $restore_buffers
            step = 0;
        }
        for (; step < script[task]; step++) {
            $swap_buffers
        }
        const int z_start = script[task + 1], z_stop = script[task + 2], y_start = script[task + 3], y_stop = script[task + 4];
#else
    {
        const int y_start = y_first + get_global_id(0) * height, y_stop = min(y_start + height, y_end);
        const int z_start = z_first + get_global_id(1) * depth, z_stop = min(z_start + depth, z_end);
#endif
        const int quick_first = max(y_start, REACH_Y), quick_stop = min(y_stop, ny - REACH_Y);
        for (int z = z_start; z < z_stop; z++) {
            $planes
            const bool quick_plane = QUICK_ROWS && plain_plane && nx % LANES == 0 && nx > LANES;
            for (int y = y_start; y < y_stop; y++) {
                if (y == quick_first && quick_plane) {
                    for (; y < quick_stop; y++) {
                        int x = 0;
                        {
                            $first
                        }
                        for (x = LANES; x < nx - LANES; x += LANES) {
                            $middle
                        }
                        $last
                    }
                    if (y >= y_stop)
                        break;
                }
                $rows
                for (int x = -OVERHANG_X; x < nx + OVERHANG_X; x += LANES) {
                    if (x == INNER_FIRST && plain_row) {
                        for (; x <= inner_last; x += LANES) {
                            $inner
                        }
                        if (x >= nx + OVERHANG_X)
                            break;
                    }
                    $edge
                }
            }
        }
    }
}
