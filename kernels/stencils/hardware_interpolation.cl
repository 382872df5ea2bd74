// Samples a field that is an image with the hardware's filter. It follows sampling.cl.

__constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// A texel holds four voxels of a row, so the hardware interpolates along z and y, and leaves x to this.
INLINE real filtered(__read_only image3d_t image, int z, int y, int x, real wz, real wy, real wx)
{
    float4 place = (float4)((x >> 2) + 0.5f, y + 0.5f + (float)wy, z + 0.5f + (float)wz, 0);
    const float4 texel = read_imagef(image, linear, place);
    float low = x & 2 ? (x & 1 ? texel.w : texel.z) : (x & 1 ? texel.y : texel.x);
    float high = x & 2 ? texel.w : (x & 1 ? texel.z : texel.y);
    if ((x & 3) == 3)
        place.x += 1, high = read_imagef(image, linear, place).x;
    return between(low, high, wx);
}

// The filter also touches the next texel, which must not be a row's padding.
#define CAN_FILTER(z, y, x) (IS_INSIDE(z, y, x) && IS_INSIDE(z + 1, y + 1, ((x + 1) | 3) + 4))
