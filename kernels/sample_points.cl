// Gradients from single samples: central differences, a voxel.

INLINE Triple sample_gradient(VOLUME, Triple p)
{
#define ACROSS(i, j, k) \
    (sample(voxels, size, triple(p.x + i, p.y + j, p.z + k)) - sample(voxels, size, triple(p.x - i, p.y - j, p.z - k)))
    return times(triple(ACROSS(1, 0, 0), ACROSS(0, 1, 0), ACROSS(0, 0, 1)), 0.5f);
}
