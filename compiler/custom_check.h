// What sluice_add_ops() asks of a generator.
#pragma once

#include "compiler/op_table.h"

namespace sluice {

// Throws, with the cause, unless the runtime and every target can take the op.
void check_custom_op(const OpEntry &op);

}  // namespace sluice
