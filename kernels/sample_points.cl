// Batches and gradients from single samples.

INLINE batch sample_batch(VOLUME, batch x, batch y, batch z)
{
#define LANE(s) sample_point(voxels, size, (float3)(x.s, y.s, z.s))
    return (batch)(LANE(s0), LANE(s1), LANE(s2), LANE(s3));
}

INLINE float3 sample_gradient(VOLUME, float3 p)
{
#define ACROSS(x, y, z) (sample_point(voxels, size, p + (float3)(x, y, z)) - sample_point(voxels, size, p - (float3)(x, y, z)))
    return 0.5f * (float3)(ACROSS(1, 0, 0), ACROSS(0, 1, 0), ACROSS(0, 0, 1));
}
