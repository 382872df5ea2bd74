// The benchmark's baselines: a stencil as one would first write it, with one voxel an item and reflecting faces.
// ACCESS is the file that defines FIELDS, READ and WRITE, for buffers or for images.

#include "common/vectors.cl"
#include ACCESS

// This holds for axes no shorter than the radius.
#define REFLECTED(i, n) ((i) < 0 ? -1 - (i) : (i) >= (n) ? 2 * (n) - 1 - (i) : (i))

// A star's weights run from the centre outwards; a box's are in the order of its taps.
__constant REAL weights[] = {
    $weights
};

__kernel void naive_stencil(FIELDS, int4 size, int height, int pitch, int z_first)
{
    const int x = get_global_id(0), y = get_global_id(1), z = z_first + get_global_id(2);
    if (x >= size.x || y >= size.y)
        return;
#if STAR
    REAL total = weights[0] * READ(z, y, x);
    #pragma unroll
    for (int d = 1; d <= RADIUS; d++)
        total += weights[d] * (READ(REFLECTED(z - d, size.z), y, x) + READ(REFLECTED(z + d, size.z), y, x)
                             + READ(z, REFLECTED(y - d, size.y), x) + READ(z, REFLECTED(y + d, size.y), x)
                             + READ(z, y, REFLECTED(x - d, size.x)) + READ(z, y, REFLECTED(x + d, size.x)));
#else
    REAL total = 0;
    int tap = 0;
    for (int k = z - RADIUS; k <= z + RADIUS; k++)
        for (int j = y - RADIUS; j <= y + RADIUS; j++)
            for (int d = -RADIUS; d <= RADIUS; d++)
                total += weights[tap++] * READ(REFLECTED(k, size.z), REFLECTED(j, size.y), REFLECTED(x + d, size.x));
#endif
    WRITE(total);
}
