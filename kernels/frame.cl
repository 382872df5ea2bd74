// One item for LANES pixels of the finished frame, whichever eye or eyes they show.

// Dubois's least-squares mix for red and cyan glasses.
INLINE Triple anaglyph_share(Triple light, int eye)
{
    const floats one = 1;
    const Triple colour = triple(lesser(light.x, one), lesser(light.y, one), lesser(light.z, one));
#define MIX(r, g, b) dotted(colour, spread((float3)(r, g, b)))
    if (eye == 0)
        return triple(MIX(0.437f, 0.449f, 0.164f), MIX(-0.062f, -0.062f, -0.024f), MIX(-0.048f, -0.050f, -0.017f));
    return triple(MIX(-0.011f, -0.032f, -0.007f), MIX(0.377f, 0.761f, 0.009f), MIX(-0.026f, -0.093f, 1.234f));
}

INLINE ints to_byte(floats share) { return TO_INTS(255 * share + 0.5f); }

// The sRGB curve, fitted by roots to within a fiftieth of a count: on a CPU a power costs as much as a ray.
INLINE ints to_srgb(floats linear)
{
    linear = within(linear, 0, 1);
    const floats second = sqrt(linear), fourth = sqrt(second), eighth = sqrt(fourth);
    const floats curved = -0.0205981f * linear + 0.6546807f * second + 0.6888556f * fourth - 0.3192928f * eighth - 0.0037155f;
    return to_byte(linear <= 0.0031308f ? 12.92f * linear : curved);
}

// sRGB with straight alpha, as four bytes in one word.
INLINE ints encode(Seen colour)
{
    const Triple straight = times(colour.light, colour.opacity >= 0.5f / 255 ? 1 / colour.opacity : (floats)(0));
    const ints red = to_srgb(straight.x), green = to_srgb(straight.y), blue = to_srgb(straight.z), alpha = to_byte(colour.opacity);
#ifdef __ENDIAN_LITTLE__
    return red | green << 8 | blue << 16 | alpha << 24;
#else
    return red << 24 | green << 16 | blue << 8 | alpha;
#endif
}

// In an interlaced frame, neighbouring pixels are of different eyes, and their rays have little in common. So each
// square of WEAVE_BLOCK pixels is dealt out anew: one eye's to the rays of its upper half, the other's to the lower.
INLINE void unweave(const View *view, ints *x, ints *y, int y_first)
{
    const ints across = *x & (WEAVE_BLOCK - 1), down = (*y - y_first) & (WEAVE_BLOCK - 1);
    const ints is_lower = down / (WEAVE_BLOCK / 2), even = 2 * down - WEAVE_BLOCK * is_lower;
    if (view->weave.y) {
        *y += even + ((is_lower + view->weave.x * across) & 1) - down;
    } else {
        *x += even + is_lower - across;
        *y += across - down;
    }
}

// Where a pixel has several rays, each launch is one `pass`: it adds a ray to `sums`, and writes the mean so far.
// Of a volume in pieces, it only assembles what the rays have `kept`.
__kernel FLATTEN void frame(
    $scene_arguments
    const __global float4 *restrict lines, __global float4 *restrict sums, __global int *restrict band,
    const __global float *restrict kept, int rays, int has_sums, float2 shift, int pass, int band_top, int y_first, int y_end)
{
    SET_SCENE;
    ints x = (int)get_global_id(0) * ITEM_WIDTH + LANE_X, y = y_first + (int)get_global_id(1) * (LANES / ITEM_WIDTH) + LANE_Y;
    if (view->weave.x | view->weave.y)
        unweave(view, &x, &y, y_first);
    if (!ANY(x < view->frame_size.x && y < y_end))
        return;
    const ints own = x < view->frame_size.x && y < y_end ? (y - band_top) * view->frame_size.x + x : -1;
    Seen shown = nothing();
    for (int eye = 0; eye <= view->anaglyph; eye++) {
        const Pixel pixel = pixel_at(view, x, y, eye);
        const Ray ray = ray_through(view, tables, pixel, shift);
#if IN_PIECES
        Kept now;
        recall(kept, rays, own < 0 ? own : own * (1 + view->anaglyph) + eye, &now);
        Seen seen = assembled(view, tables, &ray, &now);
#else
        Seen seen = trace(THE_SCENE, &ray, jitter_at(pixel, pass), (floats)(OPAQUE));
#endif
        if (view->line_count)
            seen = outlined(view, lines, pixel, shift, seen);
        const floats clear = 1 - seen.opacity;
        seen.light = moved(seen.light, clear, spread(view->background.xyz));
        shown.light = view->anaglyph ? moved(shown.light, (floats)(1), anaglyph_share(seen.light, eye)) : seen.light;
        shown.opacity = greater(seen.opacity + clear * view->background.w, shown.opacity);
    }
    const int places[LANES] = {EACH_LANE(ITSELF, own)};
#define EACH_PIXEL for (int lane = 0; lane < LANES; lane++) if (places[lane] >= 0)
    if (has_sums) {
        shown.light = triple(within(shown.light.x, 0, 1), within(shown.light.y, 0, 1), within(shown.light.z, 0, 1));
        if (pass > 0) {
            // A lane without a pixel reads one that is this item's too.
            int any_place = 0;
            EACH_PIXEL any_place = places[lane];
            const Gathered earlier = gather(sums, own >= 0 ? own : (ints)(any_place));
            shown.light = moved(earlier.first, (floats)(1), shown.light);
            shown.opacity += earlier.last;
        }
        const float reds[LANES] = {EACH_LANE(ITSELF, shown.light.x)}, greens[LANES] = {EACH_LANE(ITSELF, shown.light.y)};
        const float blues[LANES] = {EACH_LANE(ITSELF, shown.light.z)}, opacities[LANES] = {EACH_LANE(ITSELF, shown.opacity)};
        EACH_PIXEL sums[places[lane]] = (float4)(reds[lane], greens[lane], blues[lane], opacities[lane]);
        shown.light = times(shown.light, (floats)(1.0f / (pass + 1)));
        shown.opacity *= 1.0f / (pass + 1);
    }
    const ints encoded = encode(shown);
    const int words[LANES] = {EACH_LANE(ITSELF, encoded)};
    EACH_PIXEL band[places[lane]] = words[lane];
}
