// How naive_stencil.cl reaches one-channel images.

__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;

#define FIELDS __read_only image3d_t source, __write_only image3d_t target
#define READ(k, j, i) read_imagef(source, exact, (int4)(i, j, k, 0)).x
#define WRITE(value) write_imagef(target, (int4)(x, y, z, 0), (float4)(value))
