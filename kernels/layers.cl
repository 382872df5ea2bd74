// A perfectly matched layer for the wave equation, in convolutional form, as a
// correction to a plain step. Along the layer's AXIS (0 for x) the second derivative gains psi' + zeta, where
// psi remembers u' and zeta remembers u'' + psi'. Both exist only in a slab of `extent` quads from `corner`.
// REMEMBER updates psi; the next launch does the rest. An image goes by way of `staged`.

__constant real first_weights[] = {FIRST_WEIGHTS}, second_weights[] = {SECOND_WEIGHTS};

#define UNROLLED _Pragma("unroll")
#define ALONG (int4)(AXIS == 0, AXIS == 1, AXIS == 2, 0)
#define PART(v) (AXIS == 0 ? (v).x : AXIS == 1 ? (v).y : (v).z)
#define QUADS_ASIDE (AXIS == 0 ? (RADIUS + 3) / 4 : RADIUS)
#define IN_SLAB(at) ((((size_t)(at).z * extent.y + (at).y) * extent.x) + (at).x)

// The values around a quad: for x as one row, and else as a stack of quads.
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
        sum += first_weights[k] * (tap(line, k) - tap(line, -k));
    return sum;
}

INLINE real4 second_difference(const Line *line)
{
    real4 sum = second_weights[0] * tap(line, 0);
    UNROLLED for (int k = 1; k <= RADIUS; k++)
        sum += second_weights[k] * (tap(line, k) + tap(line, -k));
    return sum;
}

// `fading` holds, for each place along the axis, what a memory keeps and what it gains. `scale` is dt / spacing.
__kernel FLATTEN void layer(
    FIELD u, SOURCE before, SOURCE velocity, int4 size, int pitch, int4 corner, int4 extent, real scale,
    const __global real4 *restrict fading, __global real4 *restrict psi, __global real4 *restrict zeta,
    __global real4 *restrict staged)
{
    const int height = size.y, y = get_global_id(1), z = get_global_id(2);
    if (y >= extent.y)
        return;
    for (int x = get_global_id(0); x < extent.x; x += get_global_size(0)) {
        const int4 at = (int4)(x, y, z, 0), quad = corner + at;
        const size_t i = IN_SLAB(at);
#ifdef UNSTAGE
        WRITE(u, quad, staged[i]);
#else
        Line line;
        UNROLLED for (int k = -QUADS_ASIDE; k <= QUADS_ASIDE; k++) {
            const int4 other = quad + k * ALONG;
            real4 value = 0;
            if (PART(other) >= 0 && PART(other) * (AXIS == 0 ? 4 : 1) < PART(size))
                value = READ(before, other);
            // A row's padding may hold anything.
            if (AXIS == 0)
                value = (real4)(0, 1, 2, 3) < (real4)(size.x - 4 * other.x) ? value : (real4)(0);
            put(&line, k, value);
        }
        const real4 keeps = fading[2 * PART(at)], gains = fading[2 * PART(at) + 1];
#ifdef REMEMBER
        psi[i] = keeps * psi[i] + gains * first_difference(&line);
#else
        const real4 curvature = second_difference(&line);
        UNROLLED for (int k = -QUADS_ASIDE; k <= QUADS_ASIDE; k++) {
            const int4 other = at + k * ALONG;
            put(&line, k, PART(other) >= 0 && PART(other) < PART(extent) ? psi[IN_SLAB(other)] : (real4)(0));
        }
        const real4 slope = first_difference(&line), reach = scale * READ(velocity, quad);
        zeta[i] = keeps * zeta[i] + gains * (curvature + slope);
        const real4 corrected = READ(u, quad) + reach * reach * (slope + zeta[i]);
#ifdef STAGE
        staged[i] = corrected;
#else
        WRITE(u, quad, corrected);
#endif
#endif
#endif
    }
}
