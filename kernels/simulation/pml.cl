// A convolutional perfectly matched layer (PML) for the wave equation, as a correction to a plain step.
// Along the layer's AXIS (0 for x) the second derivative gains psi' + zeta, where the memory variable psi
// follows u', and zeta follows u'' + psi'. Both exist only in a box of `extent` quads from `corner`.
// With UPDATE_PSI a launch updates psi; the next does the rest.
// A kernel cannot read and write one image, so STAGE writes to the buffer `staged`, and UNSTAGE copies that into the image.

#include "simulation/quads.cl"

__constant real weights[2][RADIUS + 1] = {{FIRST_WEIGHTS}, {SECOND_WEIGHTS}};

#define ROWS_AHEAD 8
#define UNROLLED _Pragma("unroll")
#define PART(v) (AXIS == 0 ? (v).x : AXIS == 1 ? (v).y : (v).z)
#define QUADS_ASIDE (AXIS == 0 ? (RADIUS + 3) / 4 : RADIUS)

// These are plain integers, since compilers keep an int4 in a vector and take it apart for every read.
typedef struct { int x, y, z; } Place;

// A line holds the values around a quad: for x as one row, and else as a stack of quads.
typedef struct { real values[4 * (2 * QUADS_ASIDE + 1)]; } Line;

INLINE void put(Line *line, int k, real4 quad)
{
    real *at = line->values + 4 * (k + QUADS_ASIDE);
    at[0] = quad.x, at[1] = quad.y, at[2] = quad.z, at[3] = quad.w;
}

INLINE real4 tap(const Line *line, int offset)
{
    const real *at = line->values + 4 * QUADS_ASIDE + (AXIS == 0 ? offset : 4 * offset);
    return (real4)(at[0], at[1], at[2], at[3]);
}

INLINE real4 first_difference(const Line *line)
{
    real4 sum = 0;
    UNROLLED for (int k = 1; k <= RADIUS; k++)
        sum += weights[0][k] * (tap(line, k) - tap(line, -k));
    return sum;
}

INLINE real4 second_difference(const Line *line)
{
    real4 sum = weights[1][0] * tap(line, 0);
    UNROLLED for (int k = 1; k <= RADIUS; k++)
        sum += weights[1][k] * (tap(line, k) + tap(line, -k));
    return sum;
}

// `coefficients` holds a memory variable's decay and gain for each place along the axis. `scale` is dt / spacing.
__kernel FLATTEN void pml(
    FIELD u, SOURCE before, SOURCE velocity, int4 size, int pitch, int4 corner, int4 extent, real scale,
    const __global real4 *restrict coefficients, __global real4 *restrict psi, __global real4 *restrict zeta,
    __global real4 *restrict staged)
{
    const int height = size.y, y = get_global_id(1), z = get_global_id(2);
    if (y >= extent.y)
        return;
    for (int x = get_global_id(0); x < extent.x; x += get_global_size(0)) {
        const Place at = {x, y, z}, quad = {corner.x + x, corner.y + y, corner.z + z};
        const size_t i = ((size_t)z * extent.y + y) * extent.x + x;
#ifdef UNSTAGE
        WRITE(u, quad, staged[i]);
#else
        Line line;
        // At a face of x the layer is a few bytes of each row, which a CPU's prefetcher does not predict.
        if (AXIS == 0) {
            const Place soon = {quad.x, min(quad.y + ROWS_AHEAD, height - 1), quad.z};
            PREFETCH_QUAD(before, soon);
#ifndef UPDATE_PSI
            PREFETCH_QUAD(u, soon);
            PREFETCH_QUAD(velocity, soon);
#endif
        }
        UNROLLED for (int k = -QUADS_ASIDE; k <= QUADS_ASIDE; k++) {
            const int other = PART(quad) + k;
            real4 value = 0;
            if ((uint)other < (AXIS == 0 ? (size.x + 3) / 4 : PART(size)))
                value = READ_ASIDE(before, quad, AXIS, k);
            // A row's padding may hold anything.
            if (AXIS == 0)
                value = (real4)(0, 1, 2, 3) < (real4)(size.x - 4 * other) ? value : (real4)(0);
            put(&line, k, value);
        }
        const real4 decay = coefficients[2 * PART(at)], gain = coefficients[2 * PART(at) + 1];
#ifdef UPDATE_PSI
        psi[i] = decay * psi[i] + gain * first_difference(&line);
#else
        const real4 curvature = second_difference(&line);
        const long stride = AXIS == 0 ? 1 : AXIS == 1 ? extent.x : (long)extent.y * extent.x;
        UNROLLED for (int k = -QUADS_ASIDE; k <= QUADS_ASIDE; k++)
            put(&line, k, (uint)(PART(at) + k) < PART(extent) ? psi[i + k * stride] : (real4)(0));
        const real4 slope = first_difference(&line), courant = scale * READ(velocity, quad);
        zeta[i] = decay * zeta[i] + gain * (curvature + slope);
        const real4 corrected = READ(u, quad) + courant * courant * (slope + zeta[i]);
#ifdef STAGE
        staged[i] = corrected;
#else
        WRITE(u, quad, corrected);
#endif
#endif
#endif
    }
}
