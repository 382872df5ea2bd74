// 0 for each brick with a visible label in or beside it, and else FARTHEST: where clearance.cl starts from.

__kernel FLATTEN void label_bricks(const __global LABEL *labels, const __global float4 *label_colours, __global uint *marks,
                                   int4 size, int z_first)
{
    const int3 bricks = (size.xyz + BRICK - 1) / BRICK;
    const int3 brick = (int3)(get_global_id(0), get_global_id(1), z_first + get_global_id(2));
    if (brick.x >= bricks.x || brick.y >= bricks.y)
        return;
    const int3 first = max(brick * BRICK - 1, (int3)(0)), last = min(brick * BRICK + BRICK, size.xyz - 1);
    bool is_visible = false;
    for (int z = first.z; z <= last.z && !is_visible; z++)
        for (int y = first.y; y <= last.y; y++)
            for (int x = first.x; x <= last.x; x++)
                is_visible |= label_colours[labels[((size_t)z * size.y + y) * size.x + x]].w > 0;
    marks[(brick.z * bricks.y + brick.y) * bricks.x + brick.x] = is_visible ? 0 : FARTHEST;
}
