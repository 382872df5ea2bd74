// The edges of the volume's box. It holds all matter, so each edge is wholly in front or wholly behind.
// A line is two entries: its ends, in picture heights from the centre; then its eye, and whether it is in front.

INLINE Seen outlined(const View *view, const __global float4 *lines, Pixel pixel, float2 shift, Seen seen)
{
    const floats x = u_of(view, pixel, shift.x) * view->aspect, y = v_of(view, pixel, shift.y);
    floats in_front = 0, behind = 0;
    for (int i = 0; i < view->line_count; i++) {
        const float4 ends = lines[2 * i], kind = lines[2 * i + 1];
        const float2 way = ends.zw - ends.xy;
        const floats along = within(((x - ends.x) * way.x + (y - ends.y) * way.y) / (way.x * way.x + way.y * way.y), 0, 1);
        const floats off_x = x - ends.x - along * way.x, off_y = y - ends.y - along * way.y;
        const floats inside = (view->line_colour.w - native_sqrt(off_x * off_x + off_y * off_y)) * view->eye_size.y;
        const floats cover = (pixel.is_right_eye ? (floats)(1) : (floats)(0)) == kind.x ? within(inside + 0.5f, 0, 1) : (floats)(0);
        in_front = greater(cover * kind.y, in_front);
        behind = greater(cover * (1 - kind.y), behind);
    }
    Seen front = nothing(), back = nothing();
    front.light = times(spread(view->line_colour.xyz), front.opacity = in_front);
    back.light = times(spread(view->line_colour.xyz), back.opacity = behind);
    return over(front, over(seen, back));
}
