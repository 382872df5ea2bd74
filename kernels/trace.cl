// All that a ray meets: the channels in the scene's mode, the labels, and the slice on which it ends.

#if SLICES

#define LABELS_ON_SLICES 0.3f  // the most that they cover

INLINE Seen slice(SCENE, const Ray *ray)
{
    Seen seen = nothing();
    const Triple p = BY_CORNER(view, -1, ray->on_slice);
    EACH_CHANNEL {
        const floats value = VALUE_AT(c, p);
        const ints is_there = ray->ends_on_slice && IS_FINITE(value) && is_shown(view, c, ray);
        seen = added(seen, solid(colour_of(view, tables, c, CHANNELS + c, value), p, c, is_there));
    }
#if LABELS
    const Gathered paint = gather(tables->label_colours, label_at(tables, size, p));
    const floats cover = CHANNELS ? LABELS_ON_SLICES * absorbed(paint.last) : paint.last > 0 ? (floats)(1) : (floats)(0);
    Seen label = solid(times(paint.first, cover), p, OF_LABELS, ray->ends_on_slice);
    label.opacity *= cover;
    seen = over(label, seen);
#endif
    return seen;
}

#endif

INLINE Seen march(SCENE, const Ray *ray, floats jitter, floats least_light)
{
#if defined(MODE_SLICES)
    return nothing();
#elif defined(MODE_DVR)
    return composite(THE_SCENE, ray, jitter, least_light);
#else
    Seen seen = nothing();
    floats nearest = TO_FLOATS(ray->count);
#ifdef MODE_ISO
    EACH_CHANNEL {
        ints side = 0;
        seen = over(isosurface(THE_SCENE, ray, c, &nearest, &side), seen);
    }
#else
    EACH_CHANNEL seen = added(seen, projected_colour(view, tables, ray, c, project(THE_SCENE, ray, c, nothing_projected())));
    seen = without_slices(ray, seen);
#endif
#if LABELS
    const Ray in_front = shortened(view, ray, nearest * ray->length);
    seen = over(composite(THE_SCENE, &in_front, jitter, least_light), seen);
#endif
    return seen;
#endif
}

INLINE Seen trace(SCENE, const Ray *ray, floats jitter, floats least_light)
{
    Seen seen = nothing();
    if (ANY(ray->count > 0))
        seen = march(THE_SCENE, ray, jitter, least_light);
#if SLICES
    if (ANY(ray->ends_on_slice))
        seen = over(seen, slice(THE_SCENE, ray));
#endif
    return seen;
}
