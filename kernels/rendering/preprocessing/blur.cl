// One pass of a separable blur, with reflecting faces. The axis and the weights are arguments, so that one build serves
// every width. An item takes LANES voxels of a row. With HAS_GAPS, voxels that are not finite stay as they are, and have no
// weight in their neighbours.

#include "common/boundary.cl"
#include "rendering/sampling/voxels.cl"

#if LANES == 8
typedef float8 run;
#define EACH_VOXEL(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#define LOAD_RUN(pointer) LOAD_UNALIGNED(float, 8, pointer)
#define STORE_RUN(pointer, value) STORE_UNALIGNED(float, 8, pointer, value)
#else
typedef float run;
#define EACH_VOXEL(f) f(0)
#define LOAD_RUN(pointer) *(pointer)
#define STORE_RUN(pointer, value) *(pointer) = (value)
#endif
typedef union { run whole; float lanes[LANES]; } Run;

// The first pass reads the volume's own type, and the others read floats.
#define SOURCE const __global VOXEL *restrict voxels, const __global float *restrict earlier, int is_first

INLINE run run_at(SOURCE, size_t row, int x, int width)
{
    if (LANES > 1 && x >= 0 && x + LANES <= width) {
#define NARROW(lane) VOXEL_AT(voxels, row + x + lane)
        return is_first ? (run)(EACH_VOXEL(NARROW)) : LOAD_RUN(SPAN(earlier, row + x, LANES));
    }
    Run found;
    #pragma nounroll
    for (int lane = 0; lane < LANES; lane++) {
        const size_t i = row + folded(x + lane, width, REFLECT);
        found.lanes[lane] = is_first ? VOXEL_AT(voxels, i) : earlier[i];
    }
    return found.whole;
}

#define IS_KNOWN(value) ((value) > -INFINITY && (value) < INFINITY)

// `axis` counts from z, and `weights` run from -`radius` to `radius`.
__kernel FLATTEN void blur(SOURCE, __global float *restrict out, const __global float *restrict weights, int radius, int axis, int4 size, int z_first)
{
    const int x = get_global_id(0) * LANES, y = get_global_id(1), z = z_first + get_global_id(2);
    if (x >= size.x || y >= size.y)
        return;
    const run zero = 0;
    run total = zero, known = zero, centre = zero;
    #pragma nounroll
    for (int k = -radius; k <= radius; k++) {
        const int plane = axis == 0 ? folded(z + k, size.z, REFLECT) : z, row = axis == 1 ? folded(y + k, size.y, REFLECT) : y;
        const run value = run_at(voxels, earlier, is_first, ((size_t)plane * size.y + row) * size.x, axis == 2 ? x + k : x, size.x);
        const run weight = weights[k + radius];
        centre = k == 0 ? value : centre;
        total += weight * (HAS_GAPS ? (IS_KNOWN(value) ? value : zero) : value);
        known += IS_KNOWN(value) ? weight : zero;
    }
    const Run result = {HAS_GAPS ? (IS_KNOWN(centre) ? total / known : centre) : total};
    const size_t first = ((size_t)z * size.y + y) * size.x + x;
    if (x + LANES <= size.x)
        STORE_RUN(SPAN(out, first, LANES), result.whole);
    else
        for (int lane = 0; lane < size.x - x; lane++)
            out[first + lane] = result.lanes[lane];
}
