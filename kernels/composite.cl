// Emission and absorption from front to back: of all channels in "dvr", and of the labels in any mode. Where they
// overlap, extinctions add, and each gives its colour in proportion; so their order does not matter.

#define OPAQUE 0.001f  // light left, below which a ray ends

#define COMPOSITES_CHANNELS (COMPOSITES && CHANNELS)

typedef struct { Triple colour; floats extinction, at; ints channel; } Matter;

INLINE Matter mixture(Matter a, Matter b)
{
    const floats extinction = a.extinction + b.extinction;
    const ints b_leads = b.extinction > a.extinction;
    const Triple colour = mixed(a.colour, b.colour, b.extinction > 0 ? native_divide(b.extinction, extinction) : (floats)(0));
    const Matter both = {colour, extinction, b_leads ? b.at : a.at, b_leads ? b.channel : a.channel};
    return both;
}

#if COMPOSITES_CHANNELS

#define FACE_DEPTH 4.0f
#define FACE_SLOPE 0.3f

INLINE floats depth_at(const Ray *ray, floats at) { return at * ray->length * ABS(dotted(ray->face, ray->heading)); }

// Matter that a face cuts through is lit as that face, for the first voxels. `cut` is its extinction there.
INLINE Triple with_face(const Ray *ray, Triple slope, floats at, floats extinction, floats cut)
{
    if (!ANY(cut > 0))
        return slope;
    const floats depth = depth_at(ray, at);
    const floats share = within(2 - depth * (2 / FACE_DEPTH), 0, 1) * within(cut / extinction, 0, 1);
    const Triple face = times(ray->face, dotted(slope, ray->heading) > 0 ? (floats)(-FACE_SLOPE) : (floats)(FACE_SLOPE));
    return either(share > 0 && dotted(face, face) > 0, mixed(slope, face, share), slope);
}

// For the batch from k on, whose first sample is `value`. It is zero once the face is well behind.
INLINE floats cut_extinction(const View *view, const Tables *tables, const Ray *ray, int c, ints k, floats value, floats cut)
{
    cut = k == 0 && IS_FINITE(value) ? extinction_of(view, tables, c, value) : cut;
    return depth_at(ray, TO_FLOATS(k - 1)) < FACE_DEPTH ? cut : (floats)(0);
}

INLINE Matter channel_matter(SCENE, const Ray *ray, int c, floats value, floats extinction, floats at, floats cut)
{
    Matter matter = {colour_of(view, tables, c, c, value), extinction, at, (ints)(c)};
    const Triple p = position(ray, at);
    const bool is_weighted = view->channels[c].per_full_slope > 0;
    if (view->channels[c].shading || is_weighted) {
        const Triple slope = slope_at(THE_SCENE, c, p);
        if (is_weighted)
            matter.extinction *= slope_weight(view, c, slope);
        if (view->channels[c].shading) {
            matter.colour = lit(THE_SCENE, ray, p, matter.colour, with_face(ray, slope, at, extinction, cut), FAINT_SLOPE);
            return matter;
        }
    }
    matter.colour = unlit(THE_SCENE, p, matter.colour);
    return matter;
}

#endif

// With pre-integration, sample k lies at k, and ends the step that it stands for. Else it lies inside step k.
#define FIRST_STEP PREINTEGRATED

// A ray's way so far. `remaining` is the light that still gets through.
typedef struct { Seen seen; floats remaining, cuts[CHANNELS + 1]; Triple label_light; } Passage;

INLINE Passage open_passage(void)
{
    Passage passage;
    passage.seen = nothing();
    passage.remaining = 1;
    passage.label_light = spread((float3)(0));
    EACH_CHANNEL passage.cuts[c] = 0;
    return passage;
}

// The ray ends where less than `least_light` gets through.
INLINE void pass_through(SCENE, const Ray *ray, floats jitter, floats least_light, Passage *passage)
{
    const Skipper skipper = make_skipper(ray, size);
    const floats zero = 0, phase = PREINTEGRATED ? zero : jitter;
    const ints end = ray->count > 0 ? UNTIL(ray, ray->count + FIRST_STEP) : 0;
    Seen seen = passage->seen;
    floats remaining = passage->remaining;
#if COMPOSITES_CHANNELS
    floats *const cuts = passage->cuts;
    Level levels[CHANNELS];
    EACH_CHANNEL {
        const Level none = {(floats)(NAN), zero, zero, zero};
        levels[c] = none;
    }
#endif
#if LABELS
    ints last_label = -1;
    Triple label_light = passage->label_light;
#endif
    // A piece looks at the sample before its first, to know where it comes from.
    for (ints k = FIRST(ray) > 0 ? FIRST(ray) - 1 : 0;; k += BATCH) {
        ints has_leapt = 0;
        if (view->skipping) {
            // A step counts if either end does, so the search starts, and the march resumes, a sample earlier.
            const ints from = k > 0 ? k - FIRST_STEP : 0, going = remaining >= least_light && k < end;
            const ints found = skip_clear(&skipper, tables->clearances, tables->clearances, 0, 0, ray, from, phase, going) - FIRST_STEP;
            has_leapt = found > k;
            k = has_leapt ? found : k;
        }
        if (!ANY(remaining >= least_light && k < end))
            break;
#if COMPOSITES_CHANNELS
        floats values[CHANNELS][BATCH];
        LOCATE_BATCH(TO_FLOATS(k + i) + phase);
        EACH_CHANNEL {
            READ_BATCH(values[c], c);
            levels[c].value = has_leapt ? (floats)(NAN) : levels[c].value;
            if (RARELY(ANY(k == 0 || cuts[c] > 0))) {
                const floats cut = cut_extinction(view, tables, ray, c, k, values[c][0], cuts[c]);
                // A ray that is done with this piece goes on beside the others, but must keep its own.
                cuts[c] = IN_PIECES ? (k < end ? cut : cuts[c]) : cut;
            }
        }
#endif
#if LABELS
        last_label = has_leapt ? -1 : last_label;
#endif
        EACH_SAMPLE {
            ints counts = k + i < end && remaining >= least_light;
            if (IN_PIECES)
                counts = counts && k + i >= FIRST(ray);
            const floats at = TO_FLOATS(k + i) + phase;
            Matter matter = {spread((float3)(0)), zero, zero, (ints)(0)};
#if COMPOSITES_CHANNELS
            EACH_CHANNEL {
                const ints shows = CHANNELS > 1 ? counts && is_shown(view, c, ray) : counts;
#if PREINTEGRATED
                const Level a = levels[c], b = levels[c] = level_of(view, tables, c, values[c][i]);
                const ints absorbs = shows && may_absorb(a, b);
                if (!ANY(absorbs))
                    continue;
                floats centre;
                const floats mean = extinction_between(view, c, a, b, &centre), extinction = absorbs ? mean : zero;
                // Dense matter hides its own far part. A thin shell, which has ended by b, has none.
                const floats depth = lesser(b.extinction, extinction) * ray->length;
                centre = greater(centre - (1 - centre) * native_divide(depth, 6 + depth), zero);
                const floats value = LERP(a.value, b.value, centre), place = at - 1 + centre;
#else
                const floats value = values[c][i], place = at;
                const floats extinction = shows && IS_FINITE(value) ? greater(extinction_of(view, tables, c, value), zero) : zero;
                if (!ANY(extinction > 0))
                    continue;
#endif
                const Matter own = channel_matter(THE_SCENE, ray, c, value, extinction, place, cuts[c]);
                matter = CHANNELS > 1 ? mixture(matter, own) : own;
            }
#endif
#if LABELS
            const ints label = k + i < FIRST_STEP ? (ints)(-1) : label_at(tables, size, position(ray, at));
            const Gathered paint = gather(tables->label_colours, label < 0 ? 0 : label);
            const ints is_painted = counts && label >= 0 && paint.last > 0, enters = is_painted && label != last_label;
            last_label = label;
            // At another level, the ray may have come through another label.
            if (IN_PIECES && view->piece_part != AS_BRICK)
                last_label = k + i < FIRST(ray) ? -1 : last_label;
            if (ANY(enters))
                label_light = either(enters, label_surface(THE_SCENE, ray, at, label, paint.first), label_light);
            const Matter own = {label_light, is_painted ? paint.last : zero, at, (ints)(OF_LABELS)};
            matter = mixture(matter, own);
#endif
            if (!ANY(matter.extinction > 0))
                continue;
            const floats weight = remaining * absorbed(matter.extinction * ray->length);
            seen.light = moved(seen.light, weight, matter.colour);
            seen.where = either(weight > 0, position(ray, matter.at), seen.where);
            seen.channel = weight > 0 ? matter.channel : seen.channel;
            remaining -= weight;
        }
    }
    passage->seen = seen;
    passage->remaining = remaining;
#if LABELS
    passage->label_light = label_light;
#endif
}

INLINE Seen passed(const Passage *passage, floats least_light)
{
    Seen seen = passage->seen;
    const ints is_opaque = passage->remaining < least_light;
    seen.light = either(is_opaque, times(seen.light, 1 / (1 - passage->remaining)), seen.light);
    seen.opacity = is_opaque ? (floats)(1) : 1 - passage->remaining;
    return seen;
}

INLINE Seen composite(SCENE, const Ray *ray, floats jitter, floats least_light)
{
    Passage passage = open_passage();
    pass_through(THE_SCENE, ray, jitter, least_light, &passage);
    return passed(&passage, least_light);
}
