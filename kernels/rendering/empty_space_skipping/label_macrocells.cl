// Marks each macrocell with 0 if a visible label lies in or beside it, and else with FARTHEST.
// distance_map.cl starts from these marks.

#include "common/vectors.cl"

__kernel FLATTEN void label_macrocells(const __global LABEL *labels, const __global float4 *label_colours, __global uint *marks,
                                   int4 size, int z_first)
{
    const int3 macrocells = (size.xyz + MACROCELL - 1) / MACROCELL;
    const int3 macrocell = (int3)(get_global_id(0), get_global_id(1), z_first + get_global_id(2));
    if (macrocell.x >= macrocells.x || macrocell.y >= macrocells.y)
        return;
    const int3 first = max(macrocell * MACROCELL - 1, (int3)(0)), last = min(macrocell * MACROCELL + MACROCELL, size.xyz - 1);
    bool is_visible = false;
    for (int z = first.z; z <= last.z && !is_visible; z++)
        for (int y = first.y; y <= last.y; y++)
            for (int x = first.x; x <= last.x; x++)
                is_visible |= label_colours[labels[((size_t)z * size.y + y) * size.x + x]].w > 0;
    marks[(macrocell.z * macrocells.y + macrocell.y) * macrocells.x + macrocell.x] = is_visible ? 0 : FARTHEST;
}
