// Packs a box of a grid into a buffer without padding, or unpacks it. Each item copies one word.

// `place` has the box's first word in the grid, the words of a row and of a plane there, and its first word in `packed`.
// `sizes` has the box's words along x, its rows and its planes, and then whether to pack.
__kernel void copy_box(__global uint *grid, __global uint *packed, long4 place, int4 sizes)
{
    const uint word = get_global_id(0), row = word / sizes.s0, plane = row / sizes.s1;
    if (plane >= sizes.s2)
        return;
    const long in_grid = place.s0 + plane * place.s2 + (row - plane * sizes.s1) * place.s1 + (word - row * sizes.s0);
    if (sizes.s3)
        packed[place.s3 + word] = grid[in_grid];
    else
        grid[in_grid] = packed[place.s3 + word];
}
