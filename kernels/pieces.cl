// A volume that is not on the device at once is marched a piece at a time. Between pieces, each ray keeps
// KEPT_FLOATS numbers, which start as zeros. rendering/program.py says where each of these lies among them:
//
// NEXT_SAMPLE    the first that no piece has taken yet; then that of the labels, if they are not mixed in
// PASSAGE        light, and opacity; then, with labels, the light of the label that the ray is in
// OF_CHANNELS    for each: its cut, its side of the isovalue, or the three numbers of a Projected
// SURFACE        light, opacity, and distance from the ray's start
// ON_SLICE       light, opacity, and whether it has been sampled

typedef struct { floats at[KEPT_FLOATS]; } Kept;

#define KEPT_AT(i) kept[(size_t)field * rays + i]

// `ray` is -1 for a lane that has none. An anaglyph has two for each pixel.
INLINE void recall(const __global float *kept, int rays, ints ray, Kept *now)
{
    const ints place = ray < 0 ? (ints)(max(FIRST_LANE(ray), 0)) : ray;  // never one that another item writes
    for (int field = 0; field < KEPT_FLOATS; field++)
        now->at[field] = (floats)(EACH_LANE(KEPT_AT, place));
}

INLINE void keep(__global float *kept, int rays, ints ray, const Kept *now)
{
    const int places[LANES] = {EACH_LANE(ITSELF, ray)};
    for (int field = 0; field < KEPT_FLOATS; field++) {
        const float values[LANES] = {EACH_LANE(ITSELF, now->at[field])};
        for (int lane = 0; lane < LANES; lane++)
            if (places[lane] >= 0)
                KEPT_AT(places[lane]) = values[lane];
    }
}

INLINE Triple kept_light(const Kept *kept, int first) { return triple(kept->at[first], kept->at[first + 1], kept->at[first + 2]); }

INLINE void keep_light(Kept *kept, int first, Triple light)
{
    kept->at[first] = light.x;
    kept->at[first + 1] = light.y;
    kept->at[first + 2] = light.z;
}

INLINE Seen kept_seen(const Kept *kept, int first)
{
    Seen seen = nothing();
    seen.light = kept_light(kept, first);
    seen.opacity = kept->at[first + 3];
    return seen;
}

INLINE void keep_seen(Kept *kept, int first, Seen seen)
{
    keep_light(kept, first, seen.light);
    kept->at[first + 3] = seen.opacity;
}

#if COMPOSITES_CHANNELS || LABELS
INLINE Passage kept_passage(const Kept *kept)
{
    Passage passage = open_passage();
    passage.seen.light = kept_light(kept, PASSAGE);
    passage.remaining = 1 - kept->at[PASSAGE + 3];
#if LABELS
    passage.label_light = kept_light(kept, PASSAGE + 4);
#endif
#if COMPOSITES_CHANNELS
    EACH_CHANNEL passage.cuts[c] = kept->at[OF_CHANNELS + c];
#endif
    return passage;
}

INLINE void keep_passage(Kept *kept, const Passage *passage)
{
    keep_light(kept, PASSAGE, passage->seen.light);
    kept->at[PASSAGE + 3] = 1 - passage->remaining;
#if LABELS
    keep_light(kept, PASSAGE + 4, passage->label_light);
#endif
#if COMPOSITES_CHANNELS
    EACH_CHANNEL kept->at[OF_CHANNELS + c] = passage->cuts[c];
#endif
}
#endif

#if PROJECTS
INLINE Projected kept_projected(const Kept *kept, int c)
{
    const int first = OF_CHANNELS + 3 * c;
    const Projected projected = {kept->at[first], kept->at[first + 1], kept->at[first + 1] > 0 ? kept->at[first + 2] : -INFINITY, (floats)(0)};
    return projected;
}
#endif

// What trace.cl would have seen, once all pieces have been marched.
INLINE Seen assembled(const View *view, const Tables *tables, const Ray *ray, const Kept *kept)
{
    Seen seen = nothing();
#if defined(MODE_ISO)
    seen = kept_seen(kept, SURFACE);
#elif PROJECTS
    EACH_CHANNEL seen = added(seen, projected_colour(view, tables, ray, c, kept_projected(kept, c)));
    seen = without_slices(ray, seen);
#endif
#if !defined(MODE_SLICES) && (COMPOSITES_CHANNELS || LABELS)
    const Passage passage = kept_passage(kept);
    seen = over(passed(&passage, (floats)(OPAQUE)), seen);
#endif
#if SLICES
    seen = over(seen, kept_seen(kept, ON_SLICE));
#endif
    return seen;
}
