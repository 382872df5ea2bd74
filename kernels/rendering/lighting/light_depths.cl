// Finds the optical depth across each cell of the light volume, from the light that gets along its four diagonals.
// Each is pre-integrated, so a shell thinner than a cell still casts its shadow.

#include "rendering/sampling/channels.cl"
#include "rendering/sampling/labels.cl"
#include "rendering/core/transfer_function.cl"

#define SOLID_DEPTH 12.0f  // of a cell inside an isosurface

INLINE ints is_kept(SCENE, Vec3 p)
{
    const Vec3 half_size = v_splat(view->half_size.xyz), centred = v_mad((floats)(-1), half_size, SHIFT_BY_CORNER(view, 1, p));
    ints kept = ABS(centred.x) < half_size.x && ABS(centred.y) < half_size.y && ABS(centred.z) < half_size.z;
    for (int i = 0; i < view->clips_end; i++)
        kept = kept && v_dot(v_splat(tables->planes[i].xyz), centred) < tables->planes[i].w;
    return kept;
}

INLINE floats mean_extinction(const View *view, const Tables *tables, int c, floats from, floats to)
{
#if SOLID_SHADOWS
    const floats a = view->channels[c].solid_side * (from - view->channels[c].iso);
    const floats b = view->channels[c].solid_side * (to - view->channels[c].iso);
    return v_clamp(v_max(a, b) / ABS(a - b), 0, 1) * (SOLID_DEPTH / view->cells_per_voxel.w);
#else
    const Preintegral a = preintegral_of(view, tables, c, from), b = preintegral_of(view, tables, c, to);
    floats centre;
    return may_absorb(a, b) ? extinction_between(view, c, a, b, &centre) : (floats)(0);
#endif
}

__kernel FLATTEN void light_depths(
    #include "rendering/core/scene_arguments.cl"
    __global float *restrict depths, int4 first, int4 end)
{
    SET_SCENE;
    const int left = first.x + get_global_id(0) * LANES, y = first.y + get_global_id(1), z = first.z + get_global_id(2);
    if (left >= end.x || y >= end.y)
        return;
    const float3 edges = 1 / view->cells_per_voxel.xyz;
#define CENTRE(cell, axis) ((TO_FLOATS(cell) + (0.5f - LIGHT_MARGIN)) * edges.axis)
    const Vec3 in_volume = vec3(CENTRE(left + LANE_Y * ITEM_WIDTH + LANE_X, x), CENTRE((ints)(y), y), CENTRE((ints)(z), z));
    const Vec3 centre = SHIFT_BY_CORNER(view, -1, in_volume);
    floats values[CHANNELS + 1], weights[CHANNELS + 1], taken = 0, extinction = 0;
    EACH_CHANNEL {
        values[c] = VALUE_AT(c, centre);
        weights[c] = 1;
        if (view->channels[c].per_full_gradient > 0)
            weights[c] = gradient_weight(view, c, world_gradient(THE_SCENE, c, centre));
    }
    #pragma nounroll
    for (int corner = 0; corner < 8; corner++) {
        const Vec3 way = v_splat((corner & 1 ? -0.5f : 0.5f) * edges * (float3)(corner & 2 ? -1 : 1, corner & 4 ? -1 : 1, 1));
        const Vec3 halfway = v_mad((floats)(0.5f), way, centre);
        floats own = 0;
        EACH_CHANNEL own += weights[c] * mean_extinction(view, tables, c, values[c], VALUE_AT(c, v_mad((floats)(1), way, centre)));
#if LABELS
        own += gather(tables->label_colours, label_at(tables, size, halfway)).last;
#endif
        extinction += is_kept(THE_SCENE, halfway) ? 0.5f * own : (floats)(0);
        if (corner & 1) {
            taken += 0.25f * absorbed(extinction * view->cells_per_voxel.w);
            extinction = 0;
        }
    }
    const floats depth = -native_log(v_max(1 - taken, (floats)(1e-5f)));
    const float each[LANES] = {EACH_LANE(SAME, depth)};
    for (int lane = 0; lane < LANES && left + lane < end.x; lane++)
        depths[(z * view->light_size.y + y) * view->light_size.x + left + lane] = each[lane];
}
