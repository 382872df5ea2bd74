// Reduces a field to its minimum, maximum, sum or norm, or two fields to their dot product. The host finishes.
// The rows are cut into vectors of LANES voxels. A group takes a span of those, in which its items take turns.
// An item reduces a BATCH of vectors by itself first. That keeps several loads under way, and the rounding of long sums small.
// With SKIPS_ROWS, a group has one item, and each plane may be followed by `spare` rows.
// With IN_GROUPS, a group of at most that many items gives one partial result, and otherwise each item gives one.

#include "common/vectors.cl"

#if defined(MIN)
#define COMBINE(total, value) ((value) < (total) || (value) != (value) ? (value) : (total))
#elif defined(MAX)
#define COMBINE(total, value) ((value) > (total) || (value) != (value) ? (value) : (total))
#else
#define COMBINE(total, value) ((total) + (value))
#endif

#define UNROLLED _Pragma("unroll")
#define EACH_LANE UNROLLED for (int lane = 0; lane < LANES; lane++)

// Halves are loaded as their bits.
#define DEFINE_READ(name, Element, Vector, halves)                                                        \
    INLINE void name(TOTAL *values, const __global Element *field, long index)                            \
    {                                                                                                     \
        const union { Vector whole; Element at[LANES]; } raw = {*(const __global Vector *)SPAN(field, index, LANES)}; \
        EACH_LANE values[lane] = halves ? (TOTAL)vload_half(lane, (const half *)raw.at) : (TOTAL)raw.at[lane]; \
    }
DEFINE_READ(read_field, ELEMENT, VECTOR, HALVES)
DEFINE_READ(read_other, OTHER_ELEMENT, OTHER_VECTOR, OTHER_HALVES)

__kernel FLATTEN void reduce(
    const __global ELEMENT *field, const __global OTHER_ELEMENT *other, __global TOTAL *partials,
    long first_row, long end_row, int height, int width, int pitch, int spare, int other_pitch, int other_spare, int batches)
{
    const int item = get_local_id(0), items = get_local_size(0), across = (width + LANES - 1) / LANES;
    const long first = (long)get_group_id(0) * batches * BATCH * items + item;
    // Adding these steps spares a division for each vector.
    const int row_step = items / across, column_step = items % across;
    long row = first_row + first / across;
    int column = first % across;
    long plane = SKIPS_ROWS ? row / height : 0, next_plane_row = (plane + 1) * height;

    TOTAL total = IDENTITY;
    for (int batch = 0; batch < batches; batch++) {
        TOTAL in_batch[LANES];
        EACH_LANE in_batch[lane] = IDENTITY;
        UNROLLED for (int k = 0; k < BATCH; k++) {
            // Beyond the last row it reads that one again, since a branch would hold up the later loads.
            const long from_row = row < end_row ? row : end_row - 1;
            const int x = column * LANES, inside = row < end_row ? width - x : 0;
            if (SKIPS_ROWS && from_row == next_plane_row)
                plane++, next_plane_row += height;
            TOTAL values[LANES];
            read_field(values, field, (from_row + plane * spare) * pitch + x);
#if defined(NORM)
            EACH_LANE values[lane] *= values[lane];
#elif defined(DOT)
            TOTAL others[LANES];
            read_other(others, other, (from_row + plane * other_spare) * other_pitch + x);
            EACH_LANE values[lane] *= others[lane];
#endif
            EACH_LANE {
                const TOTAL value = lane < inside ? values[lane] : IDENTITY;
                in_batch[lane] = COMBINE(in_batch[lane], value);
            }
            column += column_step;
            row += row_step + (column >= across);
            column -= column >= across ? across : 0;
        }
        UNROLLED for (int lane = 1; lane < LANES; lane++) in_batch[0] = COMBINE(in_batch[0], in_batch[lane]);
        total = COMBINE(total, in_batch[0]);
    }

#if IN_GROUPS
    __local TOTAL totals[IN_GROUPS];
    totals[item] = total;
    for (int left = items; left > 1; left = (left + 1) / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < left / 2)
            totals[item] = COMBINE(totals[item], totals[item + (left + 1) / 2]);
    }
    if (item == 0)
        partials[get_group_id(0)] = totals[0];
#else
    partials[get_global_id(0)] = total;
#endif
}
