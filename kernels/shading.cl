// From values to light. All colours are linear.

#define AMBIENT 0.04f
#define KEY 0.76f
#define FILL 0.17f
#define GLOSS 0.22f
#define UNLIT 0.60f       // the brightness of matter with no surface to light
#define FAINT_SLOPE 0.004f  // of the range a voxel; gradients well below this are noise

INLINE Triple colour_of(const View *view, const __global float4 *colours, floats value)
{
    const ints entry = TO_INTS(within((value - view->lookups.x) * view->lookups.y, 0, COLOURS - 1) + 0.5f);
#if LANES == 8
#define COLOUR(i) colours[i]
    const float16 low = (float16)(COLOUR(entry.s0), COLOUR(entry.s1), COLOUR(entry.s2), COLOUR(entry.s3));
    const float16 high = (float16)(COLOUR(entry.s4), COLOUR(entry.s5), COLOUR(entry.s6), COLOUR(entry.s7));
    return triple((floats)(low.s048c, high.s048c), (floats)(low.s159d, high.s159d), (floats)(low.s26ae, high.s26ae));
#else
    return spread(colours[entry].xyz);
#endif
}

// Natural extinction over one smallest voxel edge. Each entry holds its value and the rise to the next.
INLINE floats extinction_of(const View *view, const __global float2 *extinctions, floats value)
{
    const floats at = within((value - view->lookups.z) * view->lookups.w, 0, TABLE_SIZE - 1);
    const ints entry = TO_INTS(at);
#define EXTINCTION(i) extinctions[i]
    const float_pairs found = (float_pairs)(EACH_LANE(EXTINCTION, entry));
    return found.even + found.odd * (at - TO_FLOATS(entry));
}

INLINE floats fifth_square(floats x)
{
    #pragma unroll
    for (int squaring = 0; squaring < 5; squaring++)
        x *= x;
    return x;
}

// 1 - exp(-depth), without the cancellation that would bias thin matter.
INLINE floats absorbed(floats depth)
{
#if LANES == 8
    // A CPU's exp is a long call.
    const floats x = lesser(depth, (floats)(32)) / 32;
    const floats left = fifth_square(1 - x * (1 - x * (0.5f - x * (1.0f / 6 - x * (1.0f / 24)))));
#else
    const floats left = native_exp(-depth);
#endif
    return depth < 0.125f ? depth * (1 - depth * (0.5f - depth * (1.0f / 6))) : 1 - left;
}

// Lights both sides of a surface. `slope` is the world gradient in ranges a unit; where it is well below
// `faint`, the light fades to flat.
INLINE Triple lit(const View *view, const Ray *ray, Triple colour, Triple slope, float faint)
{
    const floats square = dotted(slope, slope), inverse = native_rsqrt(square), zero = 0;
    const Triple normal = times(slope, dotted(slope, ray->heading) > 0 ? -inverse : inverse);
    const floats key = greater(dotted(normal, spread(view->key_light.xyz)), zero);
    const floats diffuse = AMBIENT + KEY * key + FILL * ABS(dotted(normal, spread(view->to_viewer.xyz)));
    const floats gloss = GLOSS * fifth_square(greater(dotted(normal, spread(view->highlight.xyz)), zero));
    const floats certainty = native_divide(square, square + faint * faint);
    const ints has_surface = square > 1e-30f && square < INFINITY;
    const floats white = has_surface ? certainty * gloss : zero;
    return moved(triple(white, white, white), has_surface ? LERP(UNLIT, diffuse, certainty) : (floats)(UNLIT), colour);
}
