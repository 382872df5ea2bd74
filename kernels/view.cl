// What a frame depends on. World space has the volume's centre at its origin and the smallest voxel edge as its
// unit. rendering/parameters.py fills in these structs.

// The ray at (u, v), each from -1/2 to 1/2 with v upwards.
typedef struct { float4 origin, origin_u, origin_v, heading, heading_u, heading_v; } Eye;

typedef struct {
    float4 lookups;  // first value and entries a unit: of the colour table, then of the extinction table
    float iso, per_range;
    float per_full_slope;  // 1 / the slope from which matter has its whole opacity; 0 if it always has
    int solid_side;        // of the isovalue: 1 above, -1 below
    int shading, shown_to_left, shown_to_right, padding;
} Channel;

typedef struct {
    Eye eyes[2];
    Channel channels[4];
    float4 to_voxel[3];  // rows of the map from world directions to voxel steps
    float4 key_light, highlight, to_viewer;
    float4 background;      // linear, premultiplied
    float4 cells_a_voxel;   // of the light volume; and a cell's edge
    float4 line_colour;     // and half a line's width, in picture heights
    float4 half_size;       // of the whole volume, in voxels; a coarse level's last ones reach past it
    float4 corner;          // of the piece of it that is on the device
    float4 piece_low, piece_high;  // the box that `piece_part` refers to
    int4 size, light_size;  // of that piece; of the light volume
    int4 eye_corners;       // where each eye's picture starts in the frame
    int4 weave;             // for interlacing: weights of x and y, and the phase
    int2 frame_size, eye_size;
    float step, aspect, ambient, key, fill;
    int label_shading, skipping, anaglyph, brick_count, line_count;
    int crops_end, clips_end, slices_end;  // in the table of planes
    int piece_part, padding[2];
} View;

// The part of each ray that a piece takes. One that misses the box is wholly before it.
enum { AS_BRICK, BEFORE_BOX, IN_BOX, AFTER_BOX };

// Where a table is one for each channel, they lie end to end.
typedef struct {
    const __global float4 *colours, *integrals;
    const __global float2 *extinctions, *ranges;
    // To the nearest brick that is visible; that reaches above the isovalue; and that reaches below it.
    const __global uint *clearances, *clearances_above, *clearances_below;
    const __global float4 *planes;
    const __global LABEL *labels;
    const __global float4 *label_colours;  // and extinctions
} Tables;

// Images cannot be kept in a struct, so functions pass them on one by one.
#define SCENE \
    VOXELS voxels0, VOXELS voxels1, VOXELS voxels2, VOXELS voxels3, LIGHT_CELLS light_cells, \
    const int3 size, const Tables *tables, const View *view
#define THE_SCENE voxels0, voxels1, voxels2, voxels3, light_cells, size, tables, view
#define SET_SCENE                                                                                                       \
    const Tables all_tables = {colours, integrals, extinctions, ranges, clearances, clearances_above, clearances_below, \
                               planes, labels, label_colours};                                                          \
    const Tables *tables = &all_tables;                                                                                 \
    const View *view = &whole_view;                                                                                     \
    const int3 size = view->size.xyz

#if defined(USES_IMAGES) && LIGHT_VOLUME
#define LIGHT_CELLS VOXELS
#else
#define LIGHT_CELLS const __global uint *
#endif

// Between the whole volume's voxels and those of the piece, where `sign` is -1; or back.
#if IN_PIECES
#define BY_CORNER(view, sign, p) moved(p, (floats)(sign), spread((view)->corner.xyz))
#else
#define BY_CORNER(view, sign, p) (p)
#endif

INLINE Triple to_voxel(const View *view, Triple v)
{
    return triple(dotted(spread(view->to_voxel[0].xyz), v), dotted(spread(view->to_voxel[1].xyz), v),
                  dotted(spread(view->to_voxel[2].xyz), v));
}

INLINE Triple gradient_to_world(const View *view, Triple g)
{
    const Triple from_x = times(spread(view->to_voxel[0].xyz), g.x);
    return moved(moved(from_x, g.y, spread(view->to_voxel[1].xyz)), g.z, spread(view->to_voxel[2].xyz));
}
