#pragma once

#include <sluice/sluice.h>

#include "runtime/scale_layout.h"

namespace sluice {

// Checks the group, the layout and the scales' shape. The scales have a dtype that some format has.
// A row-major layout is left without its strides.
sluice_status find_grouping(const sluice_swiglu_options &options, const sluice_input &gate,
                            int64_t experts, Grouping &grouping);

}  // namespace sluice
