// What the functions that read a field at computed offsets share. They are written by codegen/indirect_reads.py.

#include "stencils/types.cl"
#include "common/boundary.cl"

#if USES_SAMPLES
// Folds a coordinate of any size. Dropping pairs of whole periods first changes no value and no sign.
INLINE Fold far_fold(int i, int n, int low, int high)
{
    const long period = 2 * (low == WRAP ? (long)n : (long)high_shift(high, n) - low_shift(low, n));
    if (UNLIKELY(i < -n || i - n >= n))
        i = fold_slope(low) && fold_slope(high) ? (i - (i > 0 ? 1 : -1)) % period + (i > 0 ? 1 : -1) : clamp((long)i, -2L * n - 1, 3L * n);
    return fold(i, n, low, high);
}

// The sum of the result and any index fits an int. NaN gives the lower limit.
INLINE lanes whole_offset(vec offset) { return to_lanes(fmin(fmax(offset, (vec)(-0x1p30f)), (vec)(0x1p30f))); }

#define EXTEND(value, at, cval) \
    value = at.side ? (at.side < 0 ? cval.x : cval.y) : value, value = at.flips & 1 ? -value : value

#define IS_INSIDE(z, y, x) ((uint)(z) < (uint)grid.nz && (uint)(y) < (uint)grid.ny && (uint)(x) < (uint)grid.nx)

INLINE real between(real low, real high, real weight) { return low + weight * (high - low); }

// Interpolates between the corners that `READ(z, y, x)` gives.
#define ALONG_X(READ, z, y) between(READ(z, y, x), READ(z, y, x1), wx)
#define ALONG_Y(READ, z) between(ALONG_X(READ, z, y), ALONG_X(READ, z, y1), wy)
#define TRILINEAR(READ) between(ALONG_Y(READ, z), ALONG_Y(READ, z1), wz)
#endif
