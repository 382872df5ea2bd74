// Geometric multigrid for Poisson's equation, on cell-centred grids of any shape. Along each axis, `axes` has a row for
// each of the coefficients below, so walls and cells of uneven width need no code here. Neighbours always wrap, and have
// the weight zero where the axis does not.

#include "common/vectors.cl"

enum { LOW, HIGH, SINK, VOLUME, SHARE, FROM_BELOW, FROM_OWN, FROM_ABOVE };

typedef REAL real;
typedef VECTOR vec;

// `row` is the length of a row of `axes`, in which x comes first, and y and z start at `y` and `z`.
typedef struct { int nx, ny, nz, pitch, height, row, y, z; } Level;
#define LEVEL(name) int8 name##_numbers
#define UNPACK(name) \
    const Level name = {name##_numbers.s0, name##_numbers.s1, name##_numbers.s2, name##_numbers.s3, name##_numbers.s4, name##_numbers.s5, name##_numbers.s6, name##_numbers.s7}

#define ROW_AT(grid, z, y) (((size_t)(z) * grid.height + (y)) * grid.pitch)
#define LOAD(buffer, at) (*(const __global vec *)SPAN(buffer, at, LANES))
#define STORE(buffer, at, value) *(__global vec *)SPAN(buffer, at, LANES) = (value)
#define ALONG_X(which) LOAD(axes, (which) * level.row + x)
#define ALONG_Y(which) axes[(which) * level.row + level.y + y]
#define ALONG_Z(which) axes[(which) * level.row + level.z + z]
#define BEFORE(i, n) ((i) > 0 ? (i) - 1 : (n) - 1)
#define AFTER(i, n) ((i) < (n) - 1 ? (i) + 1 : 0)

#if LANES == 8
#define LANE_NUMBERS (vec)(0, 1, 2, 3, 4, 5, 6, 7)
#define WITH_FIRST(first, v) (vec)(first, v.s0123, v.s456)
#define WITH_LAST(v, last) (vec)(v.s1234, v.s567, last)
#define DOUBLED(c, i) (vec)(c[i], c[i], c[i + 1], c[i + 1], c[i + 2], c[i + 2], c[i + 3], c[i + 3])
#define QUAD(v, COMBINE) COMBINE(v.lo, v.hi)
#else
#define LANE_NUMBERS (vec)(0, 1, 2, 3)
#define WITH_FIRST(first, v) (vec)(first, v.s012)
#define WITH_LAST(v, last) (vec)(v.s123, last)
#define DOUBLED(c, i) (vec)(c[i], c[i], c[i + 1], c[i + 1])
#define QUAD(v, COMBINE) (v)
#endif

// A row's padding may hold anything.
#define INSIDE(value) (LANE_NUMBERS < (vec)(level.nx - x) ? (value) : (vec)(0))

// An item covers a block of PLANES by ROWS by VECTORS, of a grid with these planes and rows.
#define FOR_EACH_VECTOR(z, planes, y, rows)                                                                \
    for (int z = get_global_id(2) * PLANES; z < min(((int)get_global_id(2) + 1) * PLANES, planes); z++)    \
        for (int y = get_global_id(1) * ROWS; y < min(((int)get_global_id(1) + 1) * ROWS, rows); y++)      \
            for (int x = get_global_id(0) * VECTORS * LANES; x < min(((int)get_global_id(0) + 1) * VECTORS * LANES, level.nx); x += LANES)

// A GPU has too few registers to keep enough reads in flight, but a prefetch takes none.
#if PTX_PREFETCH
#define FETCH_AHEAD(buffer, planes) PREFETCH_AT(buffer, ROW_AT(level, min(z + (planes), level.nz - 1), y) + x)
#else
#define FETCH_AHEAD(buffer, planes)
#endif

// Differences come first, since those of a smooth solution are exact.
INLINE vec laplacian(const __global real *u, const __global real *axes, Level level, int z, int y, int x)
{
    const size_t row = ROW_AT(level, z, y);
    const vec own = LOAD(u, row + x), left = WITH_FIRST(u[row + BEFORE(x, level.nx)], own);
    const real next = u[row + (x + LANES < level.nx ? x + LANES : 0)];
    const vec right = LANE_NUMBERS == (vec)(level.nx - 1 - x) ? (vec)(next) : WITH_LAST(own, next);
    return ALONG_X(LOW) * (left - own) + ALONG_X(HIGH) * (right - own)
         + ALONG_Y(LOW) * (LOAD(u, ROW_AT(level, z, BEFORE(y, level.ny)) + x) - own)
         + ALONG_Y(HIGH) * (LOAD(u, ROW_AT(level, z, AFTER(y, level.ny)) + x) - own)
         + ALONG_Z(LOW) * (LOAD(u, ROW_AT(level, BEFORE(z, level.nz), y) + x) - own)
         + ALONG_Z(HIGH) * (LOAD(u, ROW_AT(level, AFTER(z, level.nz), y) + x) - own)
         - (ALONG_X(SINK) + (ALONG_Y(SINK) + ALONG_Z(SINK))) * own;
}

#define DIAGONAL(ALONG) (ALONG(LOW) + ALONG(HIGH) + ALONG(SINK))
#define WEIGHT (ALONG_X(VOLUME) * (ALONG_Y(VOLUME) * ALONG_Z(VOLUME)))
#define PLUS(a, b) ((a) + (b))

// Combines a vector of all items into one of their group's SUMS results. The host finishes.
#define TO_PARTIAL(number, value, COMBINE)                                                                    \
    {                                                                                                         \
        const int item = get_local_id(1) * get_local_size(0) + get_local_id(0);                               \
        const int items = get_local_size(0) * get_local_size(1);                                              \
        gathered[item] = COMBINE(COMBINE(QUAD(value, COMBINE).x, QUAD(value, COMBINE).y), COMBINE(QUAD(value, COMBINE).z, QUAD(value, COMBINE).w)); \
        for (int step = MAX_GROUP / 2; step > 0; step /= 2) {                                                 \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                     \
            if (item < step && item + step < items)                                                           \
                gathered[item] = COMBINE(gathered[item], gathered[item + step]);                              \
        }                                                                                                     \
        if (item == 0)                                                                                        \
            partials[((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0)) * SUMS + number] = gathered[0]; \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                         \
    }

// Finds the weighted sum of `f`, its largest magnitude, and the weighted sum of its magnitudes within some rims.
__kernel FLATTEN void survey(
    LEVEL(level), const __global real *restrict axes, const __global real *restrict f, int rim_z, int rim_y, int rim_x,
    __global real *restrict partials)
{
    __local real gathered[MAX_GROUP];
    UNPACK(level);
    vec total = 0, largest = 0, inner = 0;
    FOR_EACH_VECTOR(z, level.nz, y, level.ny) {
        const vec value = INSIDE(LOAD(f, ROW_AT(level, z, y) + x));
        total += WEIGHT * value, largest = fabs(value) > largest ? fabs(value) : largest;
        if (z >= rim_z && z < level.nz - rim_z && y >= rim_y && y < level.ny - rim_y)
            inner += (LANE_NUMBERS >= (vec)(rim_x - x)) & (LANE_NUMBERS < (vec)(level.nx - rim_x - x)) ? WEIGHT * fabs(value) : (vec)(0);
    }
    TO_PARTIAL(0, total, PLUS)
    TO_PARTIAL(1, largest, fmax)
    TO_PARTIAL(2, inner, PLUS)
}

// One sweep of weighted Jacobi, on `f` less `shift`. With FROM_ZERO it reads no `u`.
// With MEASURES it also finds the norms and sums of what it started from, each value times one of `scales`.
__kernel FLATTEN void relax(
    LEVEL(level), const __global real *restrict axes, const __global real *restrict u, const __global real *restrict f,
    __global real *restrict result, real weight, real shift, REAL2 scales, __global real *restrict partials)
{
    UNPACK(level);
    vec residuals = 0, solutions = 0, sources = 0, solution_sum = 0, residual_sum = 0;
    FOR_EACH_VECTOR(z, level.nz, y, level.ny) {
        const size_t at = ROW_AT(level, z, y) + x;
        FETCH_AHEAD(u, 2);
        FETCH_AHEAD(f, 1);
        const vec source = LOAD(f, at) - shift, own = FROM_ZERO ? (vec)(0) : LOAD(u, at);
        const vec residual = FROM_ZERO ? source : source - laplacian(u, axes, level, z, y, x);
        const vec diagonal = DIAGONAL(ALONG_X) + (DIAGONAL(ALONG_Y) + DIAGONAL(ALONG_Z));
        STORE(result, at, own - weight * residual / diagonal);
#if MEASURES
        const vec r = INSIDE(residual * scales.x), s = INSIDE(source * scales.x), v = INSIDE(own * scales.y);
        residuals += r * r, sources += s * s, solutions += v * v, solution_sum += v, residual_sum += WEIGHT * r;
#endif
    }
#if MEASURES
    __local real gathered[MAX_GROUP];
    TO_PARTIAL(0, residuals, PLUS)
    TO_PARTIAL(1, sources, PLUS)
    TO_PARTIAL(2, solutions, PLUS)
    TO_PARTIAL(3, solution_sum, PLUS)
    TO_PARTIAL(4, residual_sum, PLUS)
#endif
}

// Gives each coarse cell the mean residual of its fine ones. Along an axis, that is two cells if it is halved, and else one.
__kernel FLATTEN void restrict_residual(
    LEVEL(level), const __global real *restrict axes, const __global real *restrict u, const __global real *restrict f, real shift,
    LEVEL(coarse), __global real *restrict result)
{
    UNPACK(level);
    UNPACK(coarse);
    const int halves_z = coarse.nz < level.nz, halves_y = coarse.ny < level.ny;
    FOR_EACH_VECTOR(plane, coarse.nz, row, coarse.ny) {
        vec total = 0;
        for (int z = plane << halves_z; z < min((plane + 1) << halves_z, level.nz); z++)
            for (int y = row << halves_y; y < min((row + 1) << halves_y, level.ny); y++)
                total += ALONG_Z(SHARE) * ALONG_Y(SHARE) * (LOAD(f, ROW_AT(level, z, y) + x) - shift - laplacian(u, axes, level, z, y, x));
        total = INSIDE(total * ALONG_X(SHARE));
        if (coarse.nx < level.nx)
            *(__global HALF_VECTOR *)SPAN(result, ROW_AT(coarse, plane, row) + x / 2, LANES / 2) = total.even + total.odd;
        else
            STORE(result, ROW_AT(coarse, plane, row) + x, total);
    }
}

// Adds the coarse solution, interpolated linearly. A fine cell takes from its own coarse one, and from one beside that.
__kernel FLATTEN void prolong(
    LEVEL(level), const __global real *restrict axes, __global real *restrict u, LEVEL(coarse), const __global real *restrict source)
{
    UNPACK(level);
    UNPACK(coarse);
    FOR_EACH_VECTOR(z, level.nz, y, level.ny) {
        const int z0 = z >> (coarse.nz < level.nz), z1 = ALONG_Z(FROM_BELOW) != 0 ? BEFORE(z0, coarse.nz) : AFTER(z0, coarse.nz);
        const int y0 = y >> (coarse.ny < level.ny), y1 = ALONG_Y(FROM_BELOW) != 0 ? BEFORE(y0, coarse.ny) : AFTER(y0, coarse.ny);
        const real wz0 = ALONG_Z(FROM_OWN), wz1 = ALONG_Z(FROM_BELOW) + ALONG_Z(FROM_ABOVE);
        const real wy0 = ALONG_Y(FROM_OWN), wy1 = ALONG_Y(FROM_BELOW) + ALONG_Y(FROM_ABOVE);
#define BILINEAR(READ, x)                                                                                      \
    (wz0 * (wy0 * READ(source, ROW_AT(coarse, z0, y0) + (x)) + wy1 * READ(source, ROW_AT(coarse, z0, y1) + (x))) \
     + wz1 * (wy0 * READ(source, ROW_AT(coarse, z1, y0) + (x)) + wy1 * READ(source, ROW_AT(coarse, z1, y1) + (x))))
#define ONE(buffer, at) (*SPAN(buffer, at, 1))
        vec correction;
        if (coarse.nx < level.nx) {
            real c[LANES / 2 + 2];
            #pragma unroll
            for (int i = 0; i < LANES / 2 + 2; i++)
                c[i] = BILINEAR(ONE, i == 0 ? BEFORE(x / 2, coarse.nx) : x / 2 + i - 1 < coarse.nx ? x / 2 + i - 1 : 0);
            correction = ALONG_X(FROM_BELOW) * DOUBLED(c, 0) + ALONG_X(FROM_OWN) * DOUBLED(c, 1) + ALONG_X(FROM_ABOVE) * DOUBLED(c, 2);
        } else {
            correction = BILINEAR(LOAD, x);
        }
        STORE(u, ROW_AT(level, z, y) + x, LOAD(u, ROW_AT(level, z, y) + x) + correction);
    }
}

__kernel FLATTEN void add_constant(LEVEL(level), __global real *restrict u, real constant_term)
{
    UNPACK(level);
    FOR_EACH_VECTOR(z, level.nz, y, level.ny)
        STORE(u, ROW_AT(level, z, y) + x, LOAD(u, ROW_AT(level, z, y) + x) + constant_term);
}

// Solves the coarsest level with its operator's `inverse`, one cell for each item.
__kernel void solve_directly(LEVEL(level), const __global real *restrict inverse, const __global real *restrict f, __global real *restrict u)
{
    UNPACK(level);
#define CELL_AT(i) (ROW_AT(level, (i) / level.nx / level.ny, (i) / level.nx % level.ny) + (i) % level.nx)
    const int cell = get_global_id(0), cells = level.nz * level.ny * level.nx;
    if (cell >= cells)
        return;
    real total = 0;
    for (int other = 0; other < cells; other++)
        total += inverse[cell * cells + other] * f[CELL_AT(other)];
    u[CELL_AT(cell)] = total;
}
