// Reduces a field to its minimum, maximum, sum or norm, or two fields to their dot product. Each item reduces its share
// of the rows into one partial result, and the host finishes.
// A row is reduced by itself first, which keeps the rounding of long sums small.

#include "common/vectors.cl"

#if defined(MIN)
#define COMBINE(total, value) ((value) < (total) || (value) != (value) ? (value) : (total))
#elif defined(MAX)
#define COMBINE(total, value) ((value) > (total) || (value) != (value) ? (value) : (total))
#else
#define COMBINE(total, value) ((total) + (value))
#endif

#if HALVES
#define READ(i) ((TOTAL)vload_half(0, SPAN(field, i, 1)))
#else
#define READ(i) ((TOTAL)field[i])
#endif
#if OTHER_HALVES
#define READ_OTHER(i) ((TOTAL)vload_half(0, SPAN(other, i, 1)))
#else
#define READ_OTHER(i) ((TOTAL)other[i])
#endif

__kernel void reduce(
    const __global ELEMENT *field, const __global OTHER_ELEMENT *other, __global TOTAL *partials,
    long first, long rows, int width, int pitch, int other_pitch)
{
#if defined(MIN) || defined(MAX)
    const TOTAL start = READ(first * pitch);
#else
    const TOTAL start = 0;
#endif
    TOTAL total = start;
    for (long row = first + get_group_id(0); row < first + rows; row += get_num_groups(0)) {
        TOTAL in_row = start;
        for (int x = get_local_id(0); x < width; x += get_local_size(0)) {
            const TOTAL value = READ(row * pitch + x);
#if defined(NORM)
            in_row += value * value;
#elif defined(DOT)
            in_row += value * READ_OTHER(row * other_pitch + x);
#else
            in_row = COMBINE(in_row, value);
#endif
        }
        total = COMBINE(total, in_row);
    }
    partials[get_global_id(0)] = total;
}
