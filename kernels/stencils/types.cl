// The types that every stencil shares. A `vec` is LANES neighbouring voxels of a row; a `mask` is a test on them,
// a `wide` or `uwide` holds them as integers of 64 bits, and `lanes` or `words` as integers of 32.

#include "common/vectors.cl"

$types

// The grid's size, and the rows and planes of it that this launch writes. A kernel that stores a value
// with a margin also goes beyond the faces: along z and y by its PART, and along x by OVERHANG_X.
typedef struct { int nx, ny, nz; } Grid;
#define PART int y_first, int y_end, int z_first, int z_end

// A field's rows may be padded, and an axis that broadcasts has one entry.
#define ROUNDED(nx, multiple) (((nx) + (multiple) - 1) & -(multiple))
#define AT(z, y, x, height, pitch) (((offset_t)(z) * (height) + (y)) * (pitch) + (x))

// A value that is zero in the middle of an axis leaves out so many voxels there. This must agree with `Ends.skipped`.
#define SKIPPED(n, low, high, unit) max((((n) - (high)) & -(unit)) - (low), 0)

// Tells whether a mask holds in any lane. A scalar test gives 1, which `any` takes as false.
#if LANES == 1
#define ANY(test) (test)
#else
#define ANY(test) any(test)
#endif

// Returns the start of the vector nearest to x that lies in the row.
INLINE int clamp_vector(int x, int nx) { return max(min(x, (nx - 1) & -LANES), 0); }

// This gives the x of each lane. The last term is zero, but compilers cannot know, and so leave a face's arithmetic in
// its branch. Hoisted out of the walk along z, it would halve the number of items that a GPU can hold.
#define LANES_AT(x) ((x) + LANE_OFFSETS + (z & depth >> 31))

// Moves a queue of planes on by one, to make room at its end.
#define ADVANCE(queue, length) _Pragma("unroll") for (int k = 1; k < length; k++) queue[k - 1] = queue[k]
