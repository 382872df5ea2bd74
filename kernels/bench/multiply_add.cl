// A ceiling for the benchmark: CHAINS chains of multiply-adds an item, none waiting for another.
// Each value goes x -> x * keep + 1, `turns` times UNROLLED, so the result has a closed form.

#include "common/extensions.cl"

__kernel void multiply_add(__global VECTOR *totals, REAL keep, int turns)
{
    VECTOR x[CHAINS];
    #pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        x[chain] = (REAL)(get_global_id(0) % 7 + chain) + LANE_OFFSETS;
    #pragma unroll 1
    for (int turn = 0; turn < turns; turn++) {
        #pragma unroll
        for (int i = 0; i < UNROLLED * CHAINS; i++)
            x[i % CHAINS] = x[i % CHAINS] * keep + 1;
    }
    VECTOR total = 0;
    #pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        total += x[chain];
    totals[get_global_id(0)] = total;
}
