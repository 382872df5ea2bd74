// Takes each ray through one piece of a volume, as pieces.cl says. With `asks`, it only finds whether any would.
// Outside "dvr", labels take a round of pieces of their own, since they end on the nearest surface.

#define ENDED 1e9f  // as a ray's next sample

// A brick takes a ray only when all that lies before it has been taken.
INLINE ints take_turn(Ray *ray, const View *view, floats next)
{
    if (view->piece_part == AS_BRICK) {
        const ints k = TO_INTS(next);
        ray->stop = ray->first <= k && k < ray->stop ? ray->stop : k;
        ray->first = k;
    }
    const ints goes = ray->count > 0 && ray->first < ray->stop && next < ENDED;
    ray->first = goes ? ray->first : 0;
    ray->stop = goes ? ray->stop : 0;
    return goes;
}

INLINE void march_piece(SCENE, const Ray *ray, Kept *kept, floats jitter, ints goes, int of_labels)
{
    ints ends = 0;
#if COMPOSITES_CHANNELS || LABELS
    if (COMPOSITES || of_labels) {
        Passage passage = kept_passage(kept);
        pass_through(THE_SCENE, ray, jitter, (floats)(OPAQUE), &passage);
        keep_passage(kept, &passage);
        ends = passage.remaining < OPAQUE;
    }
#endif
#if defined(MODE_ISO)
    if (!of_labels) {
        Seen seen = nothing();
        floats nearest = TO_FLOATS(ray->count);
        EACH_CHANNEL {
            ints side = TO_INTS(kept->at[OF_CHANNELS + c]);
            seen = over(isosurface(THE_SCENE, ray, c, &nearest, &side), seen);
            kept->at[OF_CHANNELS + c] = TO_FLOATS(side);
        }
        ends = seen.opacity > 0;
        keep_seen(kept, SURFACE, over(kept_seen(kept, SURFACE), seen));
        kept->at[SURFACE + 4] = ends ? nearest * ray->length : kept->at[SURFACE + 4];
    }
#elif PROJECTS
    if (!of_labels) {
        EACH_CHANNEL {
            const Projected now = project(THE_SCENE, ray, c, kept_projected(kept, c));
            const Triple numbers = triple(now.value, now.weight, now.best);
            keep_light(kept, OF_CHANNELS + 3 * c, numbers);
        }
    }
#endif
    const floats next = ends ? (floats)(ENDED) : TO_FLOATS(ray->stop);
    kept->at[NEXT_SAMPLE + of_labels] = goes ? next : kept->at[NEXT_SAMPLE + of_labels];
}

#if SLICES
// Around a finer piece, a coarse one draws the whole slice first.
INLINE ints has_slice(const View *view, const Ray *ray, const Kept *kept)
{
#define IS_WITHIN(axis) (ray->on_slice.axis >= view->piece_low.axis && ray->on_slice.axis <= view->piece_high.axis)
    const ints is_within = IS_WITHIN(x) && IS_WITHIN(y) && IS_WITHIN(z);
    if (view->piece_part == AS_BRICK)
        return ray->ends_on_slice && is_within && kept->at[ON_SLICE + 4] == 0;
    return view->piece_part == BEFORE_BOX ? ray->ends_on_slice : view->piece_part == IN_BOX ? ray->ends_on_slice && is_within : (ints)(0);
}
#endif

__kernel FLATTEN void piece(
    $scene_arguments
    __global float *restrict kept, __global int *restrict answer, int rays, int asks, int of_labels, float2 shift, int pass,
    int band_top, int y_first, int y_end)
{
    SET_SCENE;
    const ints x = (int)get_global_id(0) * ITEM_WIDTH + LANE_X, y = y_first + (int)get_global_id(1) * (LANES / ITEM_WIDTH) + LANE_Y;
    const ints is_there = x < view->frame_size.x && y < y_end;
    for (int eye = 0; eye <= view->anaglyph && ANY(is_there); eye++) {
        const Pixel pixel = pixel_at(view, x, y, eye);
        Ray ray = ray_through(view, tables, pixel, shift);
        ray.count = is_there ? ray.count : 0;
        // Most rays miss most pieces, and need not fetch what they have kept.
        if (!of_labels && !ANY((ray.count > 0 && ray.first < ray.stop) || ray.ends_on_slice))
            continue;
        const ints number = is_there ? ((y - band_top) * view->frame_size.x + x) * (1 + view->anaglyph) + eye : -1;
        Kept now;
        recall(kept, rays, number, &now);
        if (of_labels) {
            floats span = TO_FLOATS(ray.count) * ray.length;
#if defined(MODE_ISO)
            span = now.at[SURFACE + 3] > 0 && is_there ? now.at[SURFACE + 4] : span;
#endif
            ray = shortened(view, &ray, span);
        }
        ints goes = take_turn(&ray, view, now.at[NEXT_SAMPLE + of_labels]), on_slice = 0;
#if defined(MODE_SLICES)
        goes = 0;
#endif
#if SLICES
        if (!of_labels)
            on_slice = is_there && has_slice(view, &ray, &now);
#endif
        if (!ANY(goes || on_slice))
            continue;
        if (asks) {
            *answer = 1;
            return;
        }
        if (ANY(goes))
            march_piece(THE_SCENE, &ray, &now, jitter_at(pixel, pass), goes, of_labels);
#if SLICES
        if (ANY(on_slice)) {
            const Seen seen = slice(THE_SCENE, &ray);
            keep_light(&now, ON_SLICE, either(on_slice, seen.light, kept_light(&now, ON_SLICE)));
            now.at[ON_SLICE + 3] = on_slice ? seen.opacity : now.at[ON_SLICE + 3];
            now.at[ON_SLICE + 4] = on_slice ? (floats)(1) : now.at[ON_SLICE + 4];
        }
#endif
        keep(kept, rays, number, &now);
    }
}
