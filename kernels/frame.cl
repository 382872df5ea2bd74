// One item for LANES pixels of the finished frame, whichever eye or eyes they show.

INLINE floats fraction(floats positive) { return positive - TO_FLOATS(TO_INTS(positive)); }

// Interleaved gradient noise (Jimenez, 2014): even over every few pixels, and the same in both eyes.
INLINE floats jitter_at(ints x, ints y)
{
    return fraction(52.9829189f * fraction(0.06711056f * TO_FLOATS(x) + 0.00583715f * TO_FLOATS(y)));
}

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
INLINE ints encode(Colour colour)
{
    const Triple straight = times(colour.light, colour.opacity >= 0.5f / 255 ? 1 / colour.opacity : (floats)(0));
    const ints red = to_srgb(straight.x), green = to_srgb(straight.y), blue = to_srgb(straight.z), alpha = to_byte(colour.opacity);
#ifdef __ENDIAN_LITTLE__
    return red | green << 8 | blue << 16 | alpha << 24;
#else
    return red << 24 | green << 16 | blue << 8 | alpha;
#endif
}

__kernel FLATTEN void frame(
    VOXELS voxels, const __global float4 *restrict colours, const __global float2 *restrict extinctions,
    const __global float2 *restrict ranges, const __global uint *restrict clearances,
    const __global uint *restrict clearances_below, const View view,
    __global int *restrict band, int band_top, int y_first, int y_end)
{
    const int left = get_global_id(0) * ITEM_WIDTH, top = y_first + get_global_id(1) * (LANES / ITEM_WIDTH);
    if (left >= view.frame_size.x || top >= y_end)
        return;
    const ints x = left + LANE_X, y = top + LANE_Y;
    const Tables tables = {colours, extinctions, ranges, clearances, clearances_below};
    const ints right_x = x - view.eye_corners.z, right_y = y - view.eye_corners.w;
    ints is_right_eye = right_x >= 0 && right_y >= 0 && right_x < view.eye_size.x && right_y < view.eye_size.y;
    if (view.eye_size.x == view.frame_size.x && view.eye_size.y == view.frame_size.y)
        is_right_eye = ((view.weave.x * x + view.weave.y * y + view.weave.z) & 1) != 0;

    Colour mixed = {spread((float3)(0)), 0};
    for (int eye = 0; eye <= view.anaglyph; eye++) {
        is_right_eye = view.anaglyph ? (ints)(eye) != 0 : is_right_eye;
        const ints own_x = is_right_eye ? right_x : x - view.eye_corners.x, own_y = is_right_eye ? right_y : y - view.eye_corners.y;
        const floats u = TO_FLOATS(2 * own_x + 1 - view.eye_size.x) / (2 * view.eye_size.x);
        const floats v = TO_FLOATS(view.eye_size.y - 2 * own_y - 1) / (2 * view.eye_size.y);
        Ray ray = cast(&view, is_right_eye, u, v);
        // An odd frame has a last row or column that belongs to neither eye.
        ray.count = own_x < view.eye_size.x && own_y < view.eye_size.y ? ray.count : 0;
        Colour colour = {spread((float3)(0)), 0};
        if (ANY(ray.count > 0))
            colour = march(voxels, view.size.xyz, &view, &tables, &ray, jitter_at(own_x, own_y));
        const floats clear = 1 - colour.opacity;
        colour.light = moved(colour.light, clear, spread(view.background.xyz));
        mixed.light = view.anaglyph ? moved(mixed.light, (floats)(1), anaglyph_share(colour.light, eye)) : colour.light;
        mixed.opacity = greater(colour.opacity + clear * view.background.w, mixed.opacity);
    }
    const ints encoded = encode(mixed);
#define WORD(word) word
    const int words[LANES] = {EACH_LANE(WORD, encoded)};
    for (int lane = 0; lane < LANES; lane++) {
        const int column = left + lane % ITEM_WIDTH, row = top + lane / ITEM_WIDTH;
        if (column < view.frame_size.x && row < y_end)
            band[(row - band_top) * view.frame_size.x + column] = words[lane];
    }
}
