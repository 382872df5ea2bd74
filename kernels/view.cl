// What a frame depends on, and the rays of its pixels. World space has the volume's centre at its origin and
// the smallest voxel edge as its unit. rendering/parameters.py fills in this struct.

// The ray at (u, v), each from -1/2 to 1/2 with v upwards.
typedef struct { float4 origin, origin_u, origin_v, heading, heading_u, heading_v; } Eye;

typedef struct {
    Eye eyes[2];
    float4 to_voxel[3];  // rows of the map from world directions to voxel steps
    float4 key_light, highlight, to_viewer;
    float4 background;   // linear, premultiplied
    float4 lookups;      // first value and entries a unit: of the colour table, then of the extinction table
    int4 size;
    int4 eye_corners;    // where each eye's picture starts in the frame
    int4 weave;          // for interlacing: weights of x and y, and the phase
    int2 frame_size, eye_size;
    float step, iso, per_range;
    int shading, skipping, anaglyph, padding[2];
} View;

// A ray's part inside the volume, cut into `count` equal steps of `length`. Step k begins at start + k * step.
typedef struct {
    float3 start, step, heading;
    float3 face;  // the voxel axis along which it entered; zero if it began inside
    float length;
    int count;
} Ray;

INLINE float3 to_voxel(const View *view, float3 v)
{
    return (float3)(dot(view->to_voxel[0].xyz, v), dot(view->to_voxel[1].xyz, v), dot(view->to_voxel[2].xyz, v));
}

INLINE float3 gradient_to_world(const View *view, float3 g)
{
    return g.x * view->to_voxel[0].xyz + g.y * view->to_voxel[1].xyz + g.z * view->to_voxel[2].xyz;
}

// Zero would make infinities, and those NaNs.
INLINE float3 safe_inverse(float3 v) { return 1 / copysign(fmax(fabs(v), (float3)(1e-20f)), v); }

// `count` is 0 for a ray that misses.
INLINE Ray cast(const View *view, Eye eye, float2 uv)
{
    Ray ray;
    ray.heading = normalize((eye.heading + uv.x * eye.heading_u + uv.y * eye.heading_v).xyz);
    const float3 origin = to_voxel(view, (eye.origin + uv.x * eye.origin_u + uv.y * eye.origin_v).xyz);
    const float3 heading = to_voxel(view, ray.heading), inverse = safe_inverse(heading);
    const float3 half_size = 0.5f * convert_float3(view->size.xyz), reach = half_size * fabs(inverse);
    const float3 entries = (copysign(half_size, -inverse) - origin) * inverse, exits = entries + 2 * reach;
    const float enter = fmax(fmax(entries.x, entries.y), fmax(entries.z, 0.0f));
    const float span = fmin(fmin(exits.x, exits.y), exits.z) - enter;
    ray.count = span > 0 ? (int)ceil(span / view->step) : 0;
    ray.length = span / max(ray.count, 1);
    ray.start = origin + enter * heading + half_size;
    ray.step = heading * ray.length;
    ray.face = enter == entries.z ? (float3)(0, 0, 1) : enter == entries.y ? (float3)(0, 1, 0)
             : enter == entries.x ? (float3)(1, 0, 0) : (float3)(0);
    return ray;
}

// Positions depend on k alone, never on the way there, so that skipping moves no sample.
INLINE float3 position(const Ray *ray, float k) { return ray->start + k * ray->step; }

INLINE batch sample_ray(VOLUME, const Ray *ray, batch k)
{
    return sample_batch(voxels, size, ray->start.x + k * ray->step.x, ray->start.y + k * ray->step.y,
                        ray->start.z + k * ray->step.z);
}
