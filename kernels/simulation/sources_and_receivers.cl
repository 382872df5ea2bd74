// Injects sources and records receivers. Sums run in a fixed order, without atomics, so a run always gives the same bits.

#include "simulation/quads.cl"

#define IN_BOX(quad) (quad.z >= box.s0 && quad.z < box.s1 && quad.y >= box.s2 && quad.y < box.s3)

// Item i has the entries from starts[i] to starts[i + 1]: a source's quad has one for each point that touches
// it, and a receiver's point one for each quad. `row` is where this step lies in `values`.
// Only quads in `box` count, since temporal blocking on a CPU finishes a step one tile at a time.
// One kernel cannot both read and write an image, so STAGE writes to the buffer `staged`, and UNSTAGE copies that back.
__kernel void transfer_points(
    uint row, int4 box, FIELD field, int height, int pitch, int count, const __global int4 *quads,
    const __global int *starts, const __global int *partners, const __global real4 *weights,
    __global real *values, __global real4 *staged)
{
    const int i = get_global_id(0);
    if (i >= count)
        return;
#if defined(RECORD)
    real sum = 0;
    for (int entry = starts[i]; entry < starts[i + 1]; entry++) {
        if (!IN_BOX(quads[partners[entry]]))
            continue;
        // A row's padding may hold anything, even NaN.
        const real4 terms = weights[entry] != 0 ? weights[entry] * READ(field, quads[partners[entry]]) : 0;
        sum += (terms.x + terms.y) + (terms.z + terms.w);
    }
    values[row + i] += sum;
#elif defined(UNSTAGE)
    WRITE(field, quads[i], staged[i]);
#else
    if (!IN_BOX(quads[i]))
        return;
    real4 sum = READ(field, quads[i]);
    for (int entry = starts[i]; entry < starts[i + 1]; entry++)
        sum += weights[entry] != 0 ? weights[entry] * values[row + partners[entry]] : 0;
#if defined(STAGE)
    staged[i] = sum;
#else
    WRITE(field, quads[i], sum);
#endif
#endif
}
