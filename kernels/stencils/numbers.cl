// Computes a step's numbers that depend on reductions, in one work-group. They stay on the device, in slots of 64 bits.

#include "stencils/partials.cl"
#include "stencils/trigonometry.cl"

$point_update

// Combines a reduction's partial results into its slot, and leaves them ready for the next step.
#define FINISH(operation, type, start, number, slot)                                           \
    {                                                                                          \
        type own = start;                                                                      \
        for (int at = number * PARTIALS + get_local_id(0); at < (number + 1) * PARTIALS; at += get_local_size(0)) { \
            own = COMBINE_##operation(own, type##_from_bits(partials[at]));                    \
            partials[at] = type##_to_bits((type)(start));                                      \
        }                                                                                      \
        REDUCE_GROUP(operation, type, own);                                                    \
        if (get_local_id(0) == 0)                                                              \
            numbers[slot] = type##_to_bits(own);                                               \
    }

__kernel void compute_numbers(
    $parameters
    __global ulong *restrict numbers, __global ulong *restrict partials)
{
    __local ulong gathered[MAX_GROUP];
    $finish
    if (get_local_id(0) > 0)
        return;
    $numbers
    $update
}
