// Picks one voxel at random from each run of `stride`, for the histogram. A voxel beyond all six of its
// neighbours is brought back to them, so that hot voxels do not set the range.
// out_of_core/block_statistics.py picks the same voxels.

#include "rendering/sampling/voxels.cl"

__kernel FLATTEN void subsample(const __global VOXEL *voxels, __global float *picked, int4 size, uint stride, uint count)
{
    const uint pick = get_global_id(0);
    if (pick >= count)
        return;
    uint hash = pick * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    const long i = (long)pick * stride + mul_hi(hash ^ hash >> 13, stride);
    const long steps[3] = {1, size.x, (long)size.x * size.y}, sizes[3] = {size.x, size.y, size.z};
    const float value = VOXEL_AT(voxels, i);
    float least = INFINITY, greatest = -INFINITY;
    for (int side = 0; side < 6; side++) {
        const long way = side & 1 ? -1 : 1, place = i / steps[side / 2] % sizes[side / 2] + way;
        const long neighbour = i + way * steps[side / 2];
        if (place >= 0 && place < sizes[side / 2]) {
            least = fmin(least, VOXEL_AT(voxels, neighbour));
            greatest = fmax(greatest, VOXEL_AT(voxels, neighbour));
        }
    }
    picked[pick] = isfinite(value) && least <= greatest ? clamp(value, least, greatest) : value;
}
