// From values to light. All colours are linear.

#define AMBIENT 0.04f
#define KEY 0.76f
#define FILL 0.17f
#define GLOSS 0.22f
#define UNLIT 0.60f       // the brightness of matter with no surface to light
#define FAINT_SLOPE 0.004f  // of the range a voxel; gradients well below this are noise

INLINE float3 colour_of(const View *view, const __global float4 *colours, float value)
{
    return colours[(int)(clamp((value - view->lookups.x) * view->lookups.y, 0.0f, COLOURS - 1.0f) + 0.5f)].xyz;
}

// Natural extinction over one smallest voxel edge. Each entry holds its value and the rise to the next.
INLINE float extinction_of(const View *view, const __global float2 *extinctions, float value)
{
    const float at = clamp((value - view->lookups.z) * view->lookups.w, 0.0f, TABLE_SIZE - 1.0f);
    const float2 entry = extinctions[(int)at];
    return entry.x + entry.y * (at - (int)at);
}

// 1 - exp(-depth), without the cancellation that would bias thin matter.
INLINE float absorbed(float depth)
{
    return depth < 0.125f ? depth * (1 - depth * (0.5f - depth * (1.0f / 6))) : 1 - native_exp(-depth);
}

// Lights both sides of a surface. `slope` is the world gradient in ranges a unit; where it is well below
// `faint`, the light fades to flat.
INLINE float3 lit(const View *view, const Ray *ray, float3 colour, float3 slope, float faint)
{
    const float square = slope.x * slope.x + slope.y * slope.y + slope.z * slope.z;
    if (!(square > 1e-30f && square < INFINITY))
        return UNLIT * colour;
    const float inverse = native_rsqrt(square);
    const float3 normal = slope * (dot(slope, ray->heading) > 0 ? -inverse : inverse);
    const float diffuse = KEY * max(dot(normal, view->key_light.xyz), 0.0f) + FILL * fabs(dot(normal, view->to_viewer.xyz));
    float gloss = max(dot(normal, view->highlight.xyz), 0.0f);
    for (int squaring = 0; squaring < 5; squaring++)
        gloss *= gloss;
    const float certainty = native_divide(square, square + faint * faint);
    return LERP(UNLIT * colour, (AMBIENT + diffuse) * colour + GLOSS * gloss, certainty);
}
