// What a ray has met, and how two such results combine.

#include "rendering/core/lanes.cl"

// The light is linear, and premultiplied by the opacity. Only picking uses `where` and `channel`.
typedef struct { Vec3 light; floats opacity; Vec3 where; ints channel; } RayResult;

#define OF_LABELS -1  // the `channel` of a result that shows a label

#define MIN_TRANSMITTANCE 0.001f  // the transmittance below which a ray ends

INLINE RayResult empty_result(void)
{
    const RayResult result = {v_splat((float3)(0)), (floats)(0), v_splat((float3)(0)), (ints)(0)};
    return result;
}

INLINE RayResult opaque_result(Vec3 light, Vec3 where, int channel, ints is_there)
{
    const RayResult result = {v_select(v_splat((float3)(0)), light, is_there), is_there ? (floats)(1) : (floats)(0), where, (ints)(channel)};
    return result;
}

INLINE RayResult over(RayResult front, RayResult back)
{
    const ints hides = front.opacity >= 1;
    const RayResult result = {v_mad(1 - front.opacity, back.light, front.light), front.opacity + (1 - front.opacity) * back.opacity,
                       v_select(back.where, front.where, hides), hides ? front.channel : back.channel};
    return result;
}

// The channels of projections and slices add up. The brighter one gives the place.
INLINE RayResult add_results(RayResult a, RayResult b)
{
    const ints b_leads = b.opacity > a.opacity || b.light.x + b.light.y + b.light.z > a.light.x + a.light.y + a.light.z;
    const RayResult result = {v_mad((floats)(1), b.light, a.light), v_max(a.opacity, b.opacity),
                       v_select(a.where, b.where, b_leads), b_leads ? b.channel : a.channel};
    return result;
}
