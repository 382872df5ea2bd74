// What lies under one pixel: where half of all that its ray absorbs has been absorbed.

__kernel FLATTEN void pick(
    $scene_arguments
    __global float *restrict found, int x, int y)
{
    if (get_global_id(0) > 0)
        return;
    SET_SCENE;
    const Ray ray = ray_through(view, tables, pixel_at(view, (ints)(x), (ints)(y), 0), (float2)(0));
    Seen seen;
    floats opacity = 0;
    #pragma nounroll
    for (int pass = 0; pass < 2; pass++) {
        seen = trace(THE_SCENE, &ray, (floats)(0.5f), pass ? 1 - 0.5f * opacity : (floats)(OPAQUE));
        opacity = pass ? opacity : seen.opacity;
    }
    found[0] = FIRST_LANE(seen.where.x);
    found[1] = FIRST_LANE(seen.where.y);
    found[2] = FIRST_LANE(seen.where.z);
    found[3] = FIRST_LANE(seen.channel);
    found[4] = FIRST_LANE(opacity);
}
