// The optical depth across each cell of the light volume, from the light that gets along its four diagonals.
// Each is pre-integrated, so a shell thinner than a cell still casts its shadow.

#define SOLID_DEPTH 12.0f  // of a cell inside an isosurface

INLINE ints is_kept(SCENE, Triple p)
{
    const Triple half_size = spread(view->half_size.xyz), centred = moved(BY_CORNER(view, 1, p), (floats)(-1), half_size);
    ints kept = ABS(centred.x) < half_size.x && ABS(centred.y) < half_size.y && ABS(centred.z) < half_size.z;
    for (int i = 0; i < view->clips_end; i++)
        kept = kept && dotted(spread(tables->planes[i].xyz), centred) < tables->planes[i].w;
    return kept;
}

INLINE floats mean_extinction(const View *view, const Tables *tables, int c, floats from, floats to)
{
#ifdef MODE_ISO
    const floats a = view->channels[c].solid_side * (from - view->channels[c].iso);
    const floats b = view->channels[c].solid_side * (to - view->channels[c].iso);
    return within(greater(a, b) / ABS(a - b), 0, 1) * (SOLID_DEPTH / view->cells_a_voxel.w);
#else
    const Level a = level_of(view, tables, c, from), b = level_of(view, tables, c, to);
    floats centre;
    return may_absorb(a, b) ? extinction_between(view, c, a, b, &centre) : (floats)(0);
#endif
}

__kernel FLATTEN void light_depths(
    $scene_arguments
    __global float *restrict depths, int4 first, int4 end)
{
    SET_SCENE;
    const int left = first.x + get_global_id(0) * LANES, y = first.y + get_global_id(1), z = first.z + get_global_id(2);
    if (left >= end.x || y >= end.y)
        return;
    const float3 edges = 1 / view->cells_a_voxel.xyz;
#define CENTRE(cell, axis) ((TO_FLOATS(cell) + (0.5f - LIGHT_MARGIN)) * edges.axis)
    const Triple in_volume = triple(CENTRE(left + LANE_Y * ITEM_WIDTH + LANE_X, x), CENTRE((ints)(y), y), CENTRE((ints)(z), z));
    const Triple centre = BY_CORNER(view, -1, in_volume);
    floats values[CHANNELS + 1], weights[CHANNELS + 1], taken = 0, extinction = 0;
    EACH_CHANNEL {
        values[c] = VALUE_AT(c, centre);
        weights[c] = 1;
        if (view->channels[c].per_full_slope > 0)
            weights[c] = slope_weight(view, c, slope_at(THE_SCENE, c, centre));
    }
    #pragma nounroll
    for (int corner = 0; corner < 8; corner++) {
        const Triple way = spread((corner & 1 ? -0.5f : 0.5f) * edges * (float3)(corner & 2 ? -1 : 1, corner & 4 ? -1 : 1, 1));
        const Triple halfway = moved(centre, (floats)(0.5f), way);
        floats own = 0;
        EACH_CHANNEL own += weights[c] * mean_extinction(view, tables, c, values[c], VALUE_AT(c, moved(centre, (floats)(1), way)));
#if LABELS
        own += gather(tables->label_colours, label_at(tables, size, halfway)).last;
#endif
        extinction += is_kept(THE_SCENE, halfway) ? 0.5f * own : (floats)(0);
        if (corner & 1) {
            taken += 0.25f * absorbed(extinction * view->cells_a_voxel.w);
            extinction = 0;
        }
    }
    const floats depth = -native_log(greater(1 - taken, (floats)(1e-5f)));
    const float each[LANES] = {EACH_LANE(ITSELF, depth)};
    for (int lane = 0; lane < LANES && left + lane < end.x; lane++)
        depths[(z * view->light_size.y + y) * view->light_size.x + left + lane] = each[lane];
}
