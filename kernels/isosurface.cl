// The first place where a channel crosses its isovalue.

#define REFINEMENTS 5

// Narrows the crossing between steps k - 1 and k to a part in a few thousand.
INLINE floats crossing(SCENE, const Ray *ray, int c, ints k, ints from_above)
{
    const float iso = view->channels[c].iso;
    floats near = TO_FLOATS(k - 1);
    float width = 1;
    for (int round = 0; round < REFINEMENTS; round++) {
        width /= BATCH + 1;
        SAMPLE_BATCH(values, c, near + (i + 1) * width);
        floats before = BATCH;
        for (int i = BATCH - 1; i >= 0; i--)
            before = (from_above ? values[i] < iso : values[i] >= iso) ? (floats)(i) : before;
        near += before * width;
    }
    return near + 0.5f * width;
}

// Nothing, unless it is less than `nearest` steps along the ray; then that is lowered.
// `first_side` is -1 below the isovalue and 1 above; 0 until the ray's first finite sample.
INLINE Seen isosurface(SCENE, const Ray *ray, int c, floats *nearest, ints *first_side)
{
    const Skipper skipper = make_skipper(ray, size);
    const float iso = view->channels[c].iso;
    const ints last = ray->count > 0 && is_shown(view, c, ray) ? UNTIL(ray, ray->count + 1) - 1 : -1;
    ints side = *first_side, hit = -1;
    for (ints k = FIRST(ray);; k += BATCH) {
        if (view->skipping)
            k = skip_clear(&skipper, tables->clearances_above, tables->clearances_below, c * view->brick_count, side > 0, ray, k, 0,
                           hit < 0 && k <= last && side != 0);
        if (!ANY(hit < 0 && k <= last))
            break;
        SAMPLE_BATCH(values, c, TO_FLOATS(k + i));
        // A cut through the solid is capped.
        if (ANY(k == 0))
            hit = k == 0 && last >= 0 && ray->is_cut && view->channels[c].solid_side * (values[0] - iso) > 0 ? 0 : hit;
        EACH_SAMPLE {
            const ints counts = hit < 0 && k + i <= last && IS_FINITE(values[i]);
            const ints here = values[i] < iso ? (ints)(-1) : (ints)(1);
            hit = counts && here == -side ? k + i : hit;
            side = counts && side == 0 ? here : side;
        }
    }
    *first_side = side;
    if (!ANY(hit >= 0))
        return nothing();
    const floats crossed = crossing(THE_SCENE, ray, c, hit, side > 0), at = hit > 0 ? crossed : (floats)(0);
    const ints is_nearest = hit >= 0 && at < *nearest;
    *nearest = is_nearest ? at : *nearest;
    const Triple p = position(ray, at), colour = colour_of(view, tables, c, c, (floats)(iso));
    if (!view->channels[c].shading)
        return solid(unlit(THE_SCENE, p, colour), p, c, is_nearest);
    return solid(lit(THE_SCENE, ray, p, colour, either(hit > 0, slope_at(THE_SCENE, c, p), ray->face), 0), p, c, is_nearest);
}
