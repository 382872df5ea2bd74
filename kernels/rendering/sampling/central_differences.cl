// Gives the gradient per voxel, by central differences. The file that includes this one defines `sample`.

INLINE Vec3 sample_gradient(VOLUME, Vec3 p)
{
#define ACROSS(i, j, k) \
    (sample(voxels, size, vec3(p.x + i, p.y + j, p.z + k)) - sample(voxels, size, vec3(p.x - i, p.y - j, p.z - k)))
    return v_scale(vec3(ACROSS(1, 0, 0), ACROSS(0, 1, 0), ACROSS(0, 0, 1)), 0.5f);
}
