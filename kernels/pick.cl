// What lies under one pixel: where its ray has absorbed `share` of the light, or if that is 0, half of all that it absorbs.
// In a piece, a `stop` above 0 keeps the ray to a run of its samples. picking.py names what is `found`.

#define STORE(at, v) (found[at] = FIRST_LANE((v).x), found[at + 1] = FIRST_LANE((v).y), found[at + 2] = FIRST_LANE((v).z))

// How strongly a projection prefers this place to others on its ray.
INLINE floats rank_of(SCENE, const Ray *ray, Seen seen)
{
    floats rank = INFINITY;
#if PROJECTS
    EACH_CHANNEL {
        const float4 lookups = view->channels[c].lookups;
        const floats own = SIGN * (VALUE_AT(c, seen.where) - lookups.x) * lookups.y;
        rank = seen.channel == c && !ray->ends_on_slice ? own : rank;
    }
#endif
    return rank;
}

__kernel FLATTEN void pick(
    $scene_arguments
    __global float *restrict found, int x, int y, int first, int stop, float share)
{
    if (get_global_id(0) > 0)
        return;
    SET_SCENE;
    Ray ray = ray_through(view, tables, pixel_at(view, (ints)(x), (ints)(y), 0), (float2)(0));
#if IN_PIECES
    if (stop > 0) {
#ifdef MODE_ISO
        first = max(first - 1, 0);  // a surface may lie between two runs
#endif
        ray.first = first;
        ray.stop = stop;
        ray.ends_on_slice = ray.ends_on_slice && ray.stop > ray.count;
    }
#endif
    Seen seen;
    floats opacity = 0;
    #pragma nounroll
    for (int pass = 0; pass < 2; pass++) {
        seen = trace(THE_SCENE, &ray, (floats)(0.5f), pass ? 1 - (share > 0 ? (floats)(share) : 0.5f * opacity) : (floats)(OPAQUE));
        opacity = pass ? opacity : seen.opacity;
    }
    STORE(0, seen.where);
    STORE(3, ray.start);
    STORE(6, ray.step);
    found[9] = FIRST_LANE(ray.count);
    found[10] = FIRST_LANE(seen.channel);
    found[11] = FIRST_LANE(opacity);
    found[12] = FIRST_LANE(rank_of(THE_SCENE, &ray, seen));
}
