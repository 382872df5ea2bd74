// A pipeline, for GPUs: several stages, or several time steps, in one pass over memory. An item owns WIDTH voxels of ROWS
// rows, and walks along z. Each stage trails those that it reads, and keeps its last few planes in registers, one
// variable for each voxel: u_p1_0_m1 is u at z + 1, in the item's first row, and one voxel before its own.
//
// What lies beside an item's voxels it either computes again, or with EXCHANGES gets from the items around it. Groups
// then overlap, since each stage spoils some voxels at their rim.
// Fields are extended as they are read. Beyond a face, a stage is replaced by what its rule gives from the voxels at hand.

#include "stencils/point_update.cl"

#define ITEMS (GROUP_X * GROUP_Y)
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(count) PRAGMA(unroll count)
#define SWAP_IF(test, a, b) { const real first = a; a = (test) ? b : a; b = (test) ? first : b; }

// Values travel between items through local memory. Items at the group's rim read anything, for results that are dropped.
#define NEIGHBOUR(rows, columns) clamp(item + (rows) * GROUP_X + (columns), 0, ITEMS - 1)

// On NVIDIA a row of the group lies in one warp, which shuffles values along x. The distance is a constant.
#if WARP_SHUFFLES
#define DEFINE_SHUFFLE(name, direction, last)                                                                \
    INLINE uint name##_word(uint own, int distance)                                                          \
    {                                                                                                        \
        uint theirs;                                                                                         \
        asm volatile("shfl.sync." direction ".b32 %0, %1, %2, " last ", -1;" : "=r"(theirs) : "r"(own), "r"(distance)); \
        return theirs;                                                                                       \
    }
DEFINE_SHUFFLE(left, "up", "0")
DEFINE_SHUFFLE(right, "down", "31")
#if REAL_BYTES == 8
#define FROM(side, own, distance) \
    as_double((uint2)(side##_word(as_uint2(own).x, distance), side##_word(as_uint2(own).y, distance)))
#else
#define FROM(side, own, distance) as_float(side##_word(as_uint(own), distance))
#endif
#endif

#if EXCHANGES
#define FIXED_GROUP __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
#else
#define FIXED_GROUP
#endif

__kernel FLATTEN FIXED_GROUP void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    const Grid grid = {nx, ny, nz};
    const int z_start = z_first + get_global_id(2) * depth, z_stop = min(z_start + depth, z_end);
    // Items start at multiples of ROW_UNIT, so that the place of a face among an item's rows is known.
    const int y_rim = CLOSED_Y ? max(y_first - RIM_Y, 0) : y_first - RIM_Y;
    const int y_origin = (y_rim + 64 * ROW_UNIT) / ROW_UNIT * ROW_UNIT - 64 * ROW_UNIT;
#if EXCHANGES
    const int column = get_local_id(0), item = get_local_id(1) * GROUP_X + column;
    const int x_seam = get_group_id(0) * STRIDE_X + SHIFT_X, x_start = get_group_id(0) ? x_seam : 0;
    const int tile_x = CLOSED_X ? max(x_seam - RIM_X, 0) : x_seam - RIM_X;
    // With FLUSH_Y, the last group moves back to end at the face.
    const int y_seam = y_origin + (int)get_group_id(1) * STRIDE_Y, tile_y = FLUSH_Y ? min(y_seam, ny - GROUP_Y * ROWS) : y_seam;
    const int x = tile_x + column * WIDTH, y = tile_y + get_local_id(1) * ROWS;
    // At a closed face the rules give all that lies beyond, so the rim is not spoilt there.
    const int y_start = max(CLOSED_Y && y_seam == 0 ? 0 : y_seam + RIM_Y, y_first);
    const int y_stop = min(CLOSED_Y && tile_y + GROUP_Y * ROWS >= ny ? ny : tile_y + RIM_Y + STRIDE_Y, y_end);
    const int x_stop = min(CLOSED_X && tile_x + GROUP_X * WIDTH >= nx ? nx : x_seam + STRIDE_X, nx);
    const bool writes = x >= x_start && x < x_stop;
    // This is the same for a whole group, since a warp whose items load in two ways waits for the first.
    const bool straddles = tile_x < 0 || tile_x + GROUP_X * WIDTH > nx;
#else
    const int x = get_global_id(0) * WIDTH, y = y_origin + get_global_id(1) * ROWS;
    const int y_start = y_first, y_stop = y_end;
    const bool writes = true, straddles = x + WIDTH > nx;
    if (x >= nx || y >= y_end)
        return;
#endif
    $numbers
    $setup

#ifdef FIRST_ITERATION
    // At the low face of z, rules give most of what a warm-up would compute.
    const int z_warm = max(z_start - WARM_UP, FIRST_ITERATION);
#else
    const int z_warm = z_start - WARM_UP;
#endif
#if INNER_LOOP
    // The rules of z would cut each iteration into pieces, so the planes far from its faces have a loop without them.
    for (int z = z_warm;; z++) {
        const int inner_stop = z + LOWEST_PLANE < 0 ? z : min(z_stop, nz - HIGHEST_PLANE);
        UNROLLED(UNROLL)
        for (; z < inner_stop; z++) {
            $inner_iteration
        }
        if (z >= z_stop)
            break;
#else
    UNROLLED(UNROLL)
    for (int z = z_warm; z < z_stop; z++) {
#endif
        $iteration
    }
}
