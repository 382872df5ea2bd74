// Every schedule builds on this. volkit/stencils/codegen/ writes the functions that read and write each field, and
// `update`, which computes the user's stencil for one vector of voxels.

#include "stencils/types.cl"
#include "stencils/boundary_values.cl"
#include "stencils/finite_check.cl"
#include "stencils/division.cl"
#include "stencils/trigonometry.cl"
#include "stencils/random.cl"
#include "stencils/sampling.cl"

$accessors
$point_update
