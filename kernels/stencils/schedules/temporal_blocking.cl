// Temporal blocking, for GPUs: STEPS time steps of a radius-1 star in one pass over memory. An item owns ROWS vectors
// and walks along z. Each step is a stage that trails the one before by a plane, and keeps its planes in registers.
// Groups overlap, since every step spoils one more voxel at their rim.
// An axis that wraps needs only wrapped reads. At other faces each stage replaces the neighbour outside.

#include "stencils/point_update.cl"

#define GROUP_X 32
#define UNROLLED _Pragma("unroll")
#define EACH_STEP UNROLLED for (int s = 0; s < STEPS; s++)
#define EACH_ROW UNROLLED for (int j = 0; j < ROWS; j++)

// The rows next to this item's belong to other items, and come through local memory.
#define SHARE_ROWS(f) EACH_STEP { f##_rims[s][0][row][column] = f##_here[s][0]; f##_rims[s][1][row][column] = f##_here[s][ROWS - 1]; }
#define BELOW(f) (j ? f##_here[s][j ? j - 1 : 0] : f##_rims[s][1][max(row - 1, 0)][column])
#define ABOVE(f) (j + 1 < ROWS ? f##_here[s][(j + 1) % ROWS] : f##_rims[s][0][min(row + 1, GROUP_Y - 1)][column])

// The voxels beside this item's vector come through local memory too, except on NVIDIA, where a row of the group is a warp
// and shuffles them.
#if WARP_SHUFFLES
INLINE float from_left(float own)
{
    float theirs;
    asm volatile("shfl.sync.up.b32 %0, %1, 1, 0, -1;" : "=f"(theirs) : "f"(own));
    return theirs;
}

INLINE float from_right(float own)
{
    float theirs;
    asm volatile("shfl.sync.down.b32 %0, %1, 1, 31, -1;" : "=f"(theirs) : "f"(own));
    return theirs;
}
#define SHARE_ENDS(f)
#define LEFT(f) from_left(f##_here[s][j].w)
#define RIGHT(f) from_right(f##_here[s][j].x)
#else
#define SHARE_ENDS(f) EACH_STEP EACH_ROW f##_ends[s][j][row][column] = f##_here[s][j].xw
#define LEFT(f) f##_ends[s][j][row][max(column - 1, 0)].y
#define RIGHT(f) f##_ends[s][j][row][min(column + 1, GROUP_X - 1)].x
#endif

__kernel FLATTEN __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    const Grid grid = {nx, ny, nz};
    const int column = get_local_id(0), row = get_local_id(1);
    const int tile_x = ((int)get_group_id(0) * (GROUP_X - 2) - 1) * LANES, x = tile_x + column * LANES;
    const int tile_y = y_first + (int)get_group_id(1) * (GROUP_Y * ROWS - 2 * STEPS), y = tile_y + row * ROWS - STEPS;
    const int y_stop = min(tile_y + GROUP_Y * ROWS - 2 * STEPS, y_end);
    const int z_start = z_first + get_group_id(2) * depth, z_stop = min(z_start + depth, z_end);
    const bool writes = column > 0 && column < GROUP_X - 1 && x < nx;
    // This is the same for the whole group, so that no warp diverges around a shuffle.
    const bool beside_face = tile_y <= STEPS || y_stop + STEPS >= ny || (nx % LANES && tile_x + GROUP_X * LANES > nx);

    $setup

    #pragma unroll 1
    for (int z = z_start - STEPS - 1; z < z_stop + STEPS; z++) {
        $fixup
        $arrive

        barrier(CLK_LOCAL_MEM_FENCE);
        $share
        barrier(CLK_LOCAL_MEM_FENCE);

        // These reads come after the barriers, which would wait for them.
        $fetch
        $prefetch

        if (UNLIKELY(beside_face || z <= STEPS || z >= nz)) {
            EACH_STEP {
                const int plane = z - s - 1;
                EACH_ROW {
                    $update_at_face
                }
                $rotate_planes
            }
        } else {
            EACH_STEP {
                const int plane = z - s - 1;
                EACH_ROW {
                    $update
                }
                $rotate_planes
            }
        }
        EACH_ROW {
            if (writes && z - STEPS >= z_start && y + j >= tile_y && y + j < y_stop) {
                $write
            }
        }
    }
}
