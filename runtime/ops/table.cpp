// A table's results must round as the exact function does, which f32 kernels cannot promise beside
// a tie.
#include <algorithm>

#include "runtime/exact_exponential.h"
#include "runtime/validate.h"

namespace {

using namespace sluice;

// Has the sign of x / (1 + e) - level, without losing an e that is close to 0 or to 1.
Wide excess(Wide x, ExactExponential e, Wide level) {
  return e.value < 0.5L ? (x - level) - level * e.value : (x - 2 * level) - level * e.less_one;
}

// Swish in steps of `scale`, rounded half to even. It only needs to be right within +-256.
int rounded_swish(Wide x, float beta, Wide scale) {
  const ExactExponential e = exact_exponential(std::clamp<Wide>(-beta * x, -600, 600));
  const int below =
      static_cast<int>(std::clamp<Wide>(x / (1 + e.value) / scale, -300, 300) + 300) - 300;
  const Wide past_half = excess(x, e, (below + 0.5L) * scale);
  return past_half > 0 || (past_half == 0 && below % 2 != 0) ? below + 1 : below;
}

}  // namespace

sluice_status sluice_swish_table(sluice_dtype dtype, sluice_quantization x, float beta,
                                 sluice_quantization y, sluice_table *table) {
  if (table == nullptr) return SLUICE_ERROR_NULL_POINTER;
  const int type = as_integer(dtype);
  if (type != SLUICE_I8 && type != SLUICE_U8) return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  if (!std::isfinite(beta)) return SLUICE_ERROR_INVALID_BETA;
  sluice_table made{.dtype = dtype};
  const int lowest = type == SLUICE_I8 ? INT8_MIN : 0;
  const int highest = lowest + UINT8_MAX;
  for (const auto &[scale, zero_point] : {x, y}) {
    if (!is_valid_scale(scale)) return SLUICE_ERROR_INVALID_SCALE;
    if (zero_point < lowest || highest < zero_point) return SLUICE_ERROR_INVALID_ZERO_POINT;
  }
  for (int code = lowest; code <= highest; ++code) {
    const int result =
        rounded_swish((code - x.zero_point) * Wide{x.scale}, beta, y.scale) + y.zero_point;
    made.results[static_cast<uint8_t>(code)] =
        static_cast<uint8_t>(std::clamp(result, lowest, highest));
  }
  *table = made;
  return SLUICE_OK;
}

sluice_status sluice_silu_table(sluice_dtype dtype, sluice_quantization x, sluice_quantization y,
                                sluice_table *table) {
  return sluice_swish_table(dtype, x, 1, y, table);
}
