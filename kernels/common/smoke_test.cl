// These tiny kernels show that a device works, since drivers list devices for which they cannot build.

#include "common/extensions.cl"

#if WRITES_IMAGES

__kernel void smoke_test(__write_only image3d_t out)
{
    const int z = get_global_id(0);
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 2; x++)
            write_imagef(out, (int4)(x, y, z, 0), (float4)(0, 1, 2, 3) + 4.0f * (x + 2 * y + 4 * z));
}

#else

__kernel void smoke_test(__global float *out)
{
    const int half_index = get_global_id(0);
    for (int i = 16 * half_index; i < 16 * half_index + 16; i++)
        out[i] = i;
}

#endif
