// A separable filter: 1D windows (lines) along y, then x, then z in one pass over memory, for GPUs. A group walks along z. It copies each plane's
// tile to local memory, where an item takes RUN rows of a column along y, and then four voxels of a row along x.
// Those join the TAPS_Z sums that are under way in its registers.
// A plane is read one iteration early, without branches and as RAW words, so that nothing waits for it till then.
// A DIFFERENCED line has a weight for each difference between neighbouring taps, and then one for the middle tap.
// With X_FIRST, a run takes the line along x as it reads each of its rows.
// If TRANSPOSED, what is called z here is the grids' y, and y is their z.

#include "filters/elements.cl"
#include "common/boundary.cl"

#define ITEMS (GROUP_X * GROUP_Y)
#define QUADS (GROUP_X + 2 * QUADS_ASIDE)
#define COLUMNS (4 * QUADS)
#define TALL (GROUP_Y + TAPS_Y - 1)
#define SHARES(count) (((count) + ITEMS - 1) / ITEMS)
#define EACH_SHARE(count) UNROLLED for (int n = 0, share = item; n < SHARES(count); n++, share += ITEMS)
#define EACH_LOAD EACH_SHARE(TALL * QUADS)
#define RUN_COLUMNS (X_FIRST ? 4 * GROUP_X : COLUMNS)
#define RUN_TAPS_X (X_FIRST ? TAPS_X : 1)
#define RUNS (RUN_COLUMNS * (GROUP_Y / RUN))
#define RUN_COLUMN (share % RUN_COLUMNS + X_FIRST * 4 * QUADS_ASIDE)
#define EACH_RUN EACH_SHARE(RUNS)
#define QUANTIZED(axis, value) (QUANTIZES_##axis ? quantize(value, TO_TYPE, rounding_slack) : (value))

#if TRANSPOSED
#define NZ ny
#define NY nz
#define PLACE(layout, z, y) ROW(layout, y, z)
typedef long Place;
#else
#define NZ nz
#define NY ny
#define PLACE ROW
typedef int Place;
#endif

typedef struct { work z[TAPS_Z], y[TAPS_Y], x[TAPS_X]; } Weights;

INLINE vec unpack(RAW raw)
{
#define FROM_RAW(type) (*(const LANES_OF(type) *)&raw)
    switch (FROM_TYPE) { CASES(FROM_RAW, AS, vload_half4(0, (const half *)&raw)) }
}

__kernel FLATTEN __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void separable(
    const __global RAW *restrict source, GridLayout from, __global byte *restrict target, GridLayout to,
    int first_z, int first_y, Weights by, work cval, work rounding_slack, int flip, int z_first, int z_end, int depth)
{
    const int column = get_local_id(0), row = get_local_id(1), item = row * GROUP_X + column;
    const int x = get_global_id(0) * 4, y = get_global_id(1), left = (get_group_id(0) * GROUP_X - QUADS_ASIDE) * 4;
    const int z_start = z_first + get_group_id(2) * depth, planes = min(depth, z_end - z_start) + TAPS_Z - 1;
    const long plane_size = PLACE(from, 1, 0) / 4;

    // Where each load lies in a plane, or -1 past a constant face of y; and the columns that each run reads.
    Place places[SHARES(TALL * QUADS)];
    int columns[SHARES(RUNS)][RUN_TAPS_X];
    EACH_LOAD {
        const int from_y = folded(y - row + first_y + min(share / QUADS, TALL - 1), from.NY, RULE_Y);
        const int from_x = left + share % QUADS * 4;
        const int inside = RULE_X == WRAP ? folded(from_x, from.nx, WRAP) : max(min(from_x, from.nx - 1), 0);
        places[n] = from_y < 0 ? -1 : ((Place)PLACE(from, 0, from_y) + inside) / 4;
    }
    EACH_RUN UNROLLED for (int t = 0; t < RUN_TAPS_X; t++) {
        const int tap_x = left + RUN_COLUMN + X_FIRST * FIRST_X + t;
        const int from_x = RULE_X == WRAP ? tap_x : folded(tap_x, from.nx, RULE_X);
        columns[n][t] = RULE_X == CONSTANT && from_x < 0 ? -1 : max(min(from_x - left, COLUMNS - 1), 0);
    }

    RAW next[SHARES(TALL * QUADS)];
    vec sums[TAPS_Z];
    UNROLLED for (int k = 0; k < TAPS_Z; k++) sums[k] = (vec)(IDENTITY);
    int plane = folded(z_start + first_z, from.NZ, RULE_Z);
#define FETCH \
    EACH_LOAD next[n] = source[max(plane, 0) * plane_size + (RULE_Y == CONSTANT ? max(places[n], (Place)0) : places[n])]
#define ARRIVED(n) FLIPPED(RULE_Y == CONSTANT && places[n] < 0 ? (vec)(cval) : unpack(next[n]))
    FETCH;
#if TAPS_Y > 1 || TAPS_X > 1
    __local vec raw[TALL * QUADS], after_y[GROUP_Y * QUADS];
#endif

    // Two iterations at a time spare the sums some moves between registers.
    #pragma unroll 2
    for (int i = 0; i < planes; i++) {
        const bool outside = RULE_Z == CONSTANT && plane < 0;
#if TAPS_Y > 1 || TAPS_X > 1
        EACH_LOAD if (share < TALL * QUADS) raw[share] = ARRIVED(n);
        plane = folded(z_start + first_z + i + 1, from.NZ, RULE_Z);
        barrier(CLK_LOCAL_MEM_FENCE);
        FETCH;
        EACH_RUN if (share < RUNS) {
            const int top = share / RUN_COLUMNS * RUN * COLUMNS;
            work run[RUN], taps[RUN + TAPS_Y - 1];
            UNROLLED for (int j = 0; j < RUN; j++) run[j] = IDENTITY;
            UNROLLED for (int k = 0; k < RUN + TAPS_Y - 1; k++) {
#define RAW_TAP(t) ((__local work *)raw)[top + max(columns[n][t], 0) + k * COLUMNS]
#if X_FIRST
                work along_x = IDENTITY;
                UNROLLED for (int t = 0; t < TAPS_X; t++)
                    along_x = ACCUMULATE(along_x, RULE_X == CONSTANT && columns[n][t] < 0 ? cval : RAW_TAP(t), by.x[t]);
                taps[k] = QUANTIZED(X, (vec)(along_x)).x;
#else
                taps[k] = RAW_TAP(0);
#endif
                const int i = k - DIFFERENCED_Y;
                UNROLLED for (int j = 0; j < RUN; j++)
                    if (i >= j && k - j < TAPS_Y)
                        run[j] = ACCUMULATE(run[j], DIFFERENCED_Y ? taps[k] - taps[i] : taps[k], by.y[i - j]);
            }
            UNROLLED for (int j = 0; j < RUN; j++) {
                if (DIFFERENCED_Y)
                    run[j] = ACCUMULATE(run[j], taps[j + TAPS_Y / 2], by.y[TAPS_Y - 1]);
                const bool beyond = !X_FIRST && RULE_X == CONSTANT && columns[n][0] < 0;
                const work value = beyond ? FLIPPED(cval) : QUANTIZED(Y, (vec)(run[j])).x;
                ((__local work *)after_y)[top + RUN_COLUMN + j * COLUMNS] = value;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

#if X_FIRST
        vec value = after_y[row * QUADS + column + QUADS_ASIDE];
#else
        work line[8 * QUADS_ASIDE + 4];
        UNROLLED for (int q = 0; q <= 2 * QUADS_ASIDE; q++) {
            const vec quad = after_y[row * QUADS + column + q];
            line[4 * q] = quad.x, line[4 * q + 1] = quad.y, line[4 * q + 2] = quad.z, line[4 * q + 3] = quad.w;
        }
        vec value = (vec)(IDENTITY);
#define FOUR(at) (vec)(line[at], line[at + 1], line[at + 2], line[at + 3])
#define TAP_X(k) FOUR(4 * QUADS_ASIDE + FIRST_X + k)
        UNROLLED for (int k = 0; k < TAPS_X - DIFFERENCED_X; k++)
            value = ACCUMULATE(value, DIFFERENCED_X ? TAP_X(k + DIFFERENCED_X) - TAP_X(k) : TAP_X(k), by.x[k]);
        if (DIFFERENCED_X)
            value = ACCUMULATE(value, TAP_X(TAPS_X / 2), by.x[TAPS_X - 1]);
        value = QUANTIZED(X, value);
#endif
#else
        vec value = ARRIVED(0);
        plane = folded(z_start + first_z + i + 1, from.NZ, RULE_Z);
        FETCH;
        value = QUANTIZED(Y, ACCUMULATE((vec)(IDENTITY), value, by.y[0]));
        value = QUANTIZED(X, ACCUMULATE((vec)(IDENTITY), value, by.x[0]));
#endif
        value = outside ? (vec)(FLIPPED(cval)) : value;
        UNROLLED for (int k = TAPS_Z - 1; k > 0; k--) sums[k] = ACCUMULATE(sums[k - 1], value, by.z[k]);
        sums[0] = ACCUMULATE((vec)(IDENTITY), value, by.z[0]);
        if (i >= TAPS_Z - 1 && x < to.nx && y < to.NY)
            store(target, PLACE(to, z_start + i - (TAPS_Z - 1), y) + x, TO_TYPE, FLIPPED(QUANTIZED(Z, sums[TAPS_Z - 1])));
    }
}
