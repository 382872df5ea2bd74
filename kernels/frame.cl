// One item a pixel of the finished frame, whichever eye or eyes it shows.

// Interleaved gradient noise (Jimenez, 2014): even over every few pixels, and the same in both eyes.
INLINE float jitter_at(int2 pixel)
{
    const float ramp = 0.06711056f * pixel.x + 0.00583715f * pixel.y, scaled = 52.9829189f * (ramp - floor(ramp));
    return scaled - floor(scaled);
}

// Dubois's least-squares mix for red and cyan glasses.
INLINE float3 anaglyph_share(float3 colour, int eye)
{
    if (eye == 0)
        return (float3)(dot(colour, (float3)(0.437f, 0.449f, 0.164f)), dot(colour, (float3)(-0.062f, -0.062f, -0.024f)),
                        dot(colour, (float3)(-0.048f, -0.050f, -0.017f)));
    return (float3)(dot(colour, (float3)(-0.011f, -0.032f, -0.007f)), dot(colour, (float3)(0.377f, 0.761f, 0.009f)),
                    dot(colour, (float3)(-0.026f, -0.093f, 1.234f)));
}

// The sRGB curve, fitted by roots to within a fiftieth of a count: on a CPU a power costs as much as a ray.
INLINE float4 to_srgb(float4 linear)
{
    linear = clamp(linear, (float4)(0), (float4)(1));
    const float4 second = sqrt(linear), fourth = sqrt(second), eighth = sqrt(fourth);
    const float4 curved = -0.0205981f * linear + 0.6546807f * second + 0.6888556f * fourth - 0.3192928f * eighth - 0.0037155f;
    return linear <= 0.0031308f ? 12.92f * linear : curved;
}

// sRGB with straight alpha, as four bytes in one word.
INLINE uint encode(float4 colour)
{
    const float4 straight = colour.w >= 0.5f / 255 ? colour / colour.w : 0;
    return as_uint(CONVERT(uchar4, 255 * (float4)(to_srgb(straight).xyz, colour.w) + 0.5f));
}

__kernel FLATTEN void frame(
    VOXELS voxels, const __global float4 *restrict colours, const __global float2 *restrict extinctions,
    const __global float2 *restrict ranges, const __global uint *restrict clearances,
    const __global uint *restrict clearances_below, const View view,
    __global uint *restrict band, int band_top, int y_first, int y_end)
{
    const int2 pixel = (int2)(get_global_id(0), y_first + get_global_id(1));
    if (pixel.x >= view.frame_size.x || pixel.y >= y_end)
        return;
    const Tables tables = {colours, extinctions, ranges, clearances, clearances_below};
    const int2 in_right = pixel - view.eye_corners.zw;
    int first_eye = in_right.x >= 0 && in_right.y >= 0 && in_right.x < view.eye_size.x && in_right.y < view.eye_size.y;
    if (view.eye_size.x == view.frame_size.x && view.eye_size.y == view.frame_size.y)
        first_eye = (view.weave.x * pixel.x + view.weave.y * pixel.y + view.weave.z) & 1;

    float4 mixed = 0;
    for (int eye = first_eye; eye <= first_eye + view.anaglyph; eye++) {
        const int2 own = pixel - (eye ? view.eye_corners.zw : view.eye_corners.xy);
        const float2 uv = (convert_float2(2 * own + 1 - view.eye_size) / convert_float2(2 * view.eye_size)) * (float2)(1, -1);
        const Ray ray = cast(&view, eye ? view.eyes[1] : view.eyes[0], uv);
        float4 colour = 0;
        // An odd frame has a last row or column that belongs to neither eye.
        if (ray.count && own.x < view.eye_size.x && own.y < view.eye_size.y)
            colour = march(voxels, view.size.xyz, &view, &tables, &ray, jitter_at(own));
        colour += (1 - colour.w) * view.background;
        mixed = view.anaglyph ? (float4)(mixed.xyz + anaglyph_share(min(colour.xyz, (float3)(1)), eye), max(mixed.w, colour.w)) : colour;
    }
    band[(pixel.y - band_top) * view.frame_size.x + pixel.x] = encode(mixed);
}
