// What the two kernels of a reduction share. Each work-group of the first adds its part to one of the `partials`, and
// the second combines those. The order is fixed, so a reduction always gives the same bits.
// A partial result takes 64 bits, whether it is a `total`, a `long` or a `ulong`.

#include "stencils/types.cl"

// As in NumPy, the least or greatest of any NaN is NaN.
#define COMBINE_SUM(a, b) ((a) + (b))
#define COMBINE_MIN(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define COMBINE_MAX(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

#define total_from_bits from_slot
#define total_to_bits to_slot
#define long_from_bits as_long
#define long_to_bits as_ulong
#define ulong_from_bits
#define ulong_to_bits

// Combines all items' `own` into the first item's.
#define REDUCE_GROUP(operation, type, own)                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                               \
    gathered[get_local_id(0)] = type##_to_bits(own);                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                               \
    for (int other = 1; get_local_id(0) == 0 && other < get_local_size(0); other++) \
        own = COMBINE_##operation(own, type##_from_bits(gathered[other]))
