// The kernel that picks: it finds where one pixel's ray has absorbed `share` of the light, or if that is 0, half of all
// that it absorbs. In a brick, a `stop` above 0 keeps the ray to a run of its samples. picking.py names what is `found`.

#include "rendering/trace.cl"

#define STORE(at, v) (found[at] = FIRST_LANE((v).x), found[at + 1] = FIRST_LANE((v).y), found[at + 2] = FIRST_LANE((v).z))

__kernel FLATTEN void pick(
    #include "rendering/core/scene_arguments.cl"
    __global float *restrict found, int x, int y, int first, int stop, float share)
{
    if (get_global_id(0) > 0)
        return;
    SET_SCENE;
    Ray ray = ray_through(view, tables, pixel_at(view, (ints)(x), (ints)(y), 0), (float2)(0));
#if IN_BRICKS
    if (stop > 0) {
#if FINDS_SURFACES
        first = max(first - 1, 0);  // a surface may lie between two runs
#endif
        ray.first = first;
        ray.stop = stop;
        ray.ends_on_slice = ray.ends_on_slice && ray.stop > ray.count;
    }
#endif
    RayResult result;
    floats opacity = 0;
    #pragma nounroll
    for (int pass = 0; pass < 2; pass++) {
        result = trace(THE_SCENE, &ray, (floats)(0.5f), pass ? 1 - (share > 0 ? (floats)(share) : 0.5f * opacity) : (floats)(MIN_TRANSMITTANCE));
        opacity = pass ? opacity : result.opacity;
    }
    STORE(0, result.where);
    STORE(3, ray.start);
    STORE(6, ray.step);
    found[9] = FIRST_LANE(ray.count);
    found[10] = FIRST_LANE(result.channel);
    found[11] = FIRST_LANE(opacity);
    found[12] = FIRST_LANE((PICK_RANK(&ray, result)));
}
