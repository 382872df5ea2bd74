// Reduces expressions over the grid, on every path: the groups share out runs of vectors, a vector of each for each item.

#include "stencils/point_update.cl"
#include "stencils/partials.cl"

// Lanes past the row's end may hold anything.
#define ACCUMULATE(operation, type, element, own, value)                        \
    {                                                                           \
        element voxels[LANES];                                                  \
        STORE_LANES(value, 0, voxels);                                          \
        element in_vector = voxels[0];                                          \
        _Pragma("unroll") for (int lane = 1; lane < LANES; lane++)              \
            in_vector = x + lane < nx ? COMBINE_##operation(in_vector, voxels[lane]) : in_vector; \
        own = COMBINE_##operation(own, (type)in_vector);                        \
    }

#define ADD_TO_PARTIAL(operation, type, own, number)                            \
    REDUCE_GROUP(operation, type, own);                                         \
    if (get_local_id(0) == 0) {                                                 \
        const int at = number * PARTIALS + get_group_id(0);                     \
        partials[at] = type##_to_bits(COMBINE_##operation(own, type##_from_bits(partials[at]))); \
    }

__kernel FLATTEN void stencil(
    $parameters
    int nx, int ny, int nz, PART, int depth)
{
    __local ulong gathered[MAX_GROUP];
    const Grid grid = {nx, ny, nz};
    // A run has `depth` vectors for each item.
    const int run = get_local_size(0) * depth * LANES, runs_in_row = (nx + run - 1) / run, rows = y_end - y_first;
    const offset_t runs = (offset_t)(z_end - z_first) * rows * runs_in_row;
    $numbers
    $setup

    for (offset_t each = get_group_id(0); each < runs; each += get_num_groups(0)) {
        const offset_t row = each / runs_in_row;
        const int z = z_first + row / rows, y = y_first + row % rows, first = (each - row * runs_in_row) * run;
        $rows
        for (int x = first + get_local_id(0) * LANES; x < min(first + run, nx); x += get_local_size(0) * LANES) {
            $update
        }
    }
    $finish
}
