// A separable filter: 1D windows (lines) along z, then y, then x in one pass over memory, for CPUs. An item walks along y through four planes
// at once, and keeps the rows that z has given in a ring. Every loop makes four results, each of two vectors,
// which are a cache line. Nothing is unrolled over the taps.

#include "filters/elements.cl"
#include "common/boundary.cl"

#define EACH_RESULT UNROLLED for (int j = 0; j < 4; j++)
#define EACH_HALF UNROLLED for (int h = 0; h < 2; h++)
#define SCRATCH_AT(index) READ_UNALIGNED(WORK, SPAN(scratch, index, LANES))
#define SET_SCRATCH(index, value) WRITE_UNALIGNED(WORK, SPAN(scratch, index, LANES), value)
#define ADD_TAP(j, weight) EACH_HALF results.at[j][h] = ACCUMULATE(results.at[j][h], values[h], weight)

// An axis without a line has one tap of weight 1. `start` is where its weights begin. A differenced line has a weight for
// each difference between neighbouring taps, and then one for the middle tap.
typedef struct { int taps, first, rule, quantizes, present, differenced, start; } Line;
typedef struct { vec at[4][2]; } Results;

// A walk visits rows `stride` apart, which go round to `start` at `end`. The second vector is `gap` after the first.
typedef struct { long at, stride, start, end, gap; } Walk;

INLINE Results no_results(void)
{
    Results results;
    EACH_RESULT EACH_HALF results.at[j][h] = (vec)(IDENTITY);
    return results;
}

INLINE void advance(Walk *walk, int rows)
{
    walk->at += rows * walk->stride;
    walk->at = walk->end && walk->at >= walk->end ? walk->at - (walk->end - walk->start) : walk->at;
}

INLINE void read_next(vec *values, const __global work *scratch, Walk *walk)
{
    EACH_HALF values[h] = SCRATCH_AT(walk->at + h * walk->gap);
    if (!walk->end)
        PREFETCH_AT(scratch, walk->at + 8 * LANES);
    advance(walk, 1);
}

INLINE void read_tap(vec *values, vec *before, const __global work *scratch, Walk *walk, bool differenced)
{
    read_next(values, scratch, walk);
    EACH_HALF if (differenced) {
        const vec value = values[h];
        values[h] -= before[h], before[h] = value;
    }
}

// Computes four results, one row apart, from one reading of their rows: row i is tap i - j of result j.
INLINE Results slide(
    const __global work *scratch, Walk walk, Line line, const __global work *weights, bool differenced)
{
    const long start = line.start;
    Results results = no_results();
    Walk middle = walk;
    vec values[2], before[2];
    if (differenced)
        read_next(before, scratch, &walk), line.taps--;
    UNROLLED for (int i = 0; i < 3; i++) {
        read_tap(values, before, scratch, &walk, differenced);
        EACH_RESULT if (j <= i && i - j < line.taps) ADD_TAP(j, weights[start + i - j]);
    }
    for (long i = start + 3; i < start + line.taps; i++) {
        read_tap(values, before, scratch, &walk, differenced);
        EACH_RESULT ADD_TAP(j, weights[i - j]);
    }
    UNROLLED for (int past = 0; past < 3; past++) {
        if (line.taps + past < 3)
            continue;
        read_tap(values, before, scratch, &walk, differenced);
        EACH_RESULT if (j > past) ADD_TAP(j, weights[start + line.taps + past - j]);
    }
    if (differenced) {
        advance(&middle, -line.first);
        EACH_RESULT {
            read_next(values, scratch, &middle);
            ADD_TAP(j, weights[start + line.taps]);
        }
    }
    return results;
}

// Filters a whole row, and stores result j at `row + j * apart` in scratch.
NOINLINE void slide_row(
    const __global work *rows, Walk walk, int nx, int last, Line line, const __global work *weights,
    __global work *scratch, long row, long apart)
{
    for (int x = 0; x < nx; x += 2 * LANES) {
        const int left = LESSER(x, last);
        Walk here = {walk.at + left, walk.stride, walk.start, walk.end, LESSER(x + LANES, last) - left};
        const Results results = DIFFERENCES && line.differenced ? slide(rows, here, line, weights, true)
                                                                : slide(rows, here, line, weights, false);
        EACH_RESULT EACH_HALF SET_SCRATCH(row + j * apart + left + h * here.gap, results.at[j][h]);
    }
}

NOINLINE void quantize_rows(__global work *scratch, long row, long apart, int count, int nx, int type, work rounding_slack)
{
    for (int j = 0; j < count; j++)
        for (int x = 0; x < nx; x += LANES)
            SET_SCRATCH(row + j * apart + x, quantize(SCRATCH_AT(row + j * apart + x), type, rounding_slack));
}

// Replaces each voxel of a row by the next one minus itself, as far as the line reaches, and saves the old values at
// `aside`.
INLINE void difference_row(__global work *scratch, long row, long aside, int nx, Line line)
{
    for (int x = line.first & -LANES; x < nx - line.first - 1; x += LANES) {
        const vec value = SCRATCH_AT(row + x);
        SET_SCRATCH(row + x, SCRATCH_AT(row + x + 1) - value);
        if (x >= 0 && x < nx)
            SET_SCRATCH(aside + x, value);
    }
}

// Loads row y of `count` planes from z on, as `work`.
NOINLINE void fetch_rows(
    const __global byte *source, GridLayout from, int z, int y, int count, int rule, work cval, int flip,
    __global work *scratch, long row, long apart)
{
    const int size = size_of(from.type);
    for (int j = 0; j < count; j++, row += apart) {
        const int plane = folded(z + j, from.nz, rule);
        for (int column = 0; column < from.nx; column += LANES) {
            const int x = LESSER(column, from.last);
            PREFETCH_AT(source, (ROW(from, plane, y + 1) + x) * size);
            SET_SCRATCH(row + x, FLIPPED((plane | y) < 0 ? (vec)(cval) : load(source, ROW(from, plane, y) + x, from.type)));
        }
    }
}

// A block is `depth` planes of `height` rows. Scratch holds the ring and the rows for z, each `width` long,
// and the four rows that y has given, which are `span` apart and start `margin` voxels in.
__kernel void separable(
    const __global byte *source, GridLayout from, __global byte *target, GridLayout to, Line in_z, Line in_y, Line in_x,
    const __global work *weights, work cval, work rounding_slack, int flip, __global work *scratch,
    int width, int span, int margin, int depth, int height, int first_block, int end_block)
{
    const int nx = from.nx, slots = in_y.taps + 3, across = (from.ny + height - 1) / height;
    const long apart = (long)slots * width, fetched_size = (long)(in_z.taps + 3) * width;
    const long ring = get_global_id(0) * (4 * (apart + span) + fetched_size), fetched = ring + 4 * apart;
    const long after_y = fetched + fetched_size + margin;

    for (int block = first_block + get_global_id(0); block < end_block; block += get_global_size(0)) {
        const int y_start = block % across * height, y_stop = LESSER(y_start + height, from.ny);
        const int z_start = block / across * depth, z_stop = LESSER(z_start + depth, from.nz);
        for (int z = z_start; z < z_stop; z += 4) {
            const int planes = LESSER(z_stop - z, 4), lowest = z + in_z.first;
            const bool reads_source = !KEYS && from.type == F32 + WIDE && lowest >= 0 && lowest + in_z.taps + 3 <= from.nz;
            for (int y = y_start, filled = 0; y < y_stop; y += 4) {
                for (; filled < y - y_start + slots; filled++) {
                    const int from_y = folded(y_start + in_y.first + filled, from.ny, in_y.rule);
                    const long row = ring + filled % slots * width;
                    if (from_y < 0 || !in_z.present) {
                        fetch_rows(source, from, z, from_y, planes, in_z.rule, cval, flip, scratch, row, apart);
                        continue;
                    }
                    if (reads_source) {
                        const Walk walk = {ROW(from, lowest, from_y), ROW(from, 1, 0), 0, 0, 0};
                        slide_row((const __global work *)source, walk, nx, from.last, in_z, weights, scratch, row, apart);
                    } else {
                        const Walk walk = {fetched, width, 0, 0, 0};
                        fetch_rows(source, from, lowest, from_y, in_z.taps + planes - 1, in_z.rule, cval, flip,
                                   scratch, fetched, width);
                        slide_row(scratch, walk, nx, INT_MAX, in_z, weights, scratch, row, apart);
                    }
                    quantize_rows(scratch, row, apart, planes * in_z.quantizes, nx, to.type, rounding_slack);
                }

                for (int plane = 0, oldest = (y - y_start) % slots; plane < planes; plane++) {
                    const long own = ring + plane * apart;
                    const Walk walk = {own + oldest * width, width, own, own + apart, 0};
                    slide_row(scratch, walk, nx, INT_MAX, in_y, weights, scratch, after_y, span);
                    quantize_rows(scratch, after_y, span, 4 * in_y.quantizes, nx, to.type, rounding_slack);

                    for (int k = in_x.first; k < in_x.first + in_x.taps - 1; k++) {
                        const int x = k < 0 ? k : nx + k, at = folded(x, nx, in_x.rule);
                        EACH_RESULT
                            scratch[after_y + j * span + x] = at < 0 ? FLIPPED(cval) : scratch[after_y + j * span + at];
                    }
                    // The scratch rows of the z pass are no longer needed, so they take the results of x.
                    const bool differenced = DIFFERENCES && in_x.differenced;
                    for (int j = 0; j < 4 * differenced; j++)
                        difference_row(scratch, after_y + j * span, fetched + j * width, nx, in_x);
                    for (int x = 0; x < nx; x += 2 * LANES) {
                        Results results = no_results();
                        for (long k = 0; k < in_x.taps - differenced; k++) {
                            EACH_RESULT {
                                vec values[2];
                                EACH_HALF values[h] = SCRATCH_AT(after_y + j * span + x + in_x.first + k + h * LANES);
                                ADD_TAP(j, weights[in_x.start + k]);
                            }
                        }
                        EACH_RESULT if (differenced) {
                            vec values[2];
                            EACH_HALF values[h] = SCRATCH_AT(fetched + j * width + x + h * LANES);
                            ADD_TAP(j, weights[in_x.start + in_x.taps - 1]);
                        }
                        EACH_RESULT EACH_HALF SET_SCRATCH(fetched + j * width + x + h * LANES, results.at[j][h]);
                    }
                    quantize_rows(scratch, fetched, width, 4 * in_x.quantizes, nx, to.type, rounding_slack);

                    for (int j = 0; j < LESSER(y_stop - y, 4); j++) {
                        for (int column = 0; column < nx; column += LANES) {
                            const int x = LESSER(column, to.last);
                            store(target, ROW(to, z + plane, y + j) + x, to.type, FLIPPED(SCRATCH_AT(fetched + j * width + x)));
                        }
                    }
                }
            }
        }
    }
}
