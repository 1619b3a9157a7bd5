#pragma once

#include <sluice/sluice.h>

#include <array>
#include <cmath>

namespace sluice {

struct CheckedGating {
  sluice_status status = SLUICE_OK;
  bool plain = true;  // silu(gate) * up, which has kernels of its own
  std::array<float, 4> parameters{1, INFINITY, INFINITY, -0.0F};  // of the general kernels
};

inline CheckedGating check_gating(const sluice_gating *gating) {
  if (gating == nullptr) return {};
  const auto [beta, gate_max, up_limit, up_offset] = *gating;
  if (!std::isfinite(beta)) return {.status = SLUICE_ERROR_INVALID_BETA};
  if (std::isnan(gate_max) || !(up_limit > 0) || !std::isfinite(up_offset)) {
    return {.status = SLUICE_ERROR_INVALID_GATING};
  }
  return {.plain = beta == 1 && gate_max == INFINITY && up_limit == INFINITY && up_offset == 0,
          // Adding -0 changes nothing, whereas adding +0 would lose the sign of a zero.
          .parameters = {beta, gate_max, up_limit, up_offset == 0 ? -0.0F : up_offset}};
}

}  // namespace sluice
