// Macrocells are cubes of MACROCELL voxels that rays can pass over. This finds the least and greatest finite value that
// interpolation can give in each: its voxels and APRON more on every side. If none is finite, the range is empty.

#include "rendering/sampling/voxels.cl"

__kernel FLATTEN void macrocell_ranges(const __global VOXEL *voxels, __global float2 *ranges, int4 size, int z_first)
{
    const int3 macrocells = (size.xyz + MACROCELL - 1) / MACROCELL;
    const int3 macrocell = (int3)(get_global_id(0), get_global_id(1), z_first + get_global_id(2));
    if (macrocell.x >= macrocells.x || macrocell.y >= macrocells.y)
        return;
    const int3 first = max(macrocell * MACROCELL - APRON, (int3)(0)), last = min(macrocell * MACROCELL + (MACROCELL - 1 + APRON), size.xyz - 1);
    float least = INFINITY, greatest = -INFINITY;
    for (int z = first.z; z <= last.z; z++)
        for (int y = first.y; y <= last.y; y++) {
            const size_t row = ((size_t)z * size.y + y) * size.x;
            for (int x = first.x; x <= last.x; x++) {
                const float value = VOXEL_AT(voxels, row + x);
                least = value < least && value > -INFINITY ? value : least;
                greatest = value > greatest && value < INFINITY ? value : greatest;
            }
        }
    ranges[(macrocell.z * macrocells.y + macrocell.y) * macrocells.x + macrocell.x] = (float2)(least, greatest);
}
