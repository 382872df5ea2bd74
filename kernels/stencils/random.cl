// The counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

#include "stencils/types.cl"

#if USES_RANDOM
INLINE words high_product(words a, uint b) { return to_words(to_uwide(a) * (ulong)b >> 32); }

// Returns the top 24 bits of one of the four words for a voxel and a step, as a fraction.
INLINE vec random_fraction(lanes z, lanes y, lanes x, wide step, wide seed, int word)
{
    words c0 = to_words(x), c1 = to_words(y), c2 = to_words(z), c3 = to_words(step);
    words k0 = to_words(seed), k1 = to_words((seed ^ step) >> 32);
    #pragma unroll
    for (int round = 0; round < 10; round++, k0 += 0x9e3779b9u, k1 += 0xbb67ae85u) {
        const words first = c0, third = c2;
        c0 = high_product(third, 0xcd9e8d57u) ^ c1 ^ k0, c1 = third * 0xcd9e8d57u;
        c2 = high_product(first, 0xd2511f53u) ^ c3 ^ k1, c3 = first * 0xd2511f53u;
    }
    return to_vec(to_lanes((word == 0 ? c0 : word == 1 ? c1 : word == 2 ? c2 : c3) >> 8)) * (real)0x1p-24f;
}
#endif
