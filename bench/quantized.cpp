#include "bench/quantized.h"

#include <algorithm>
#include <cmath>
#include <regex>

#include "testbed/codes.h"

namespace sluice::bench {

using namespace testing;

// Scales that are given are 1, which spares the peers from applying them.
bool make_quantized(Cell &cell) {
  if (cell.type->dtype == SLUICE_I8) {
    if (cell.name != "silu") throw std::invalid_argument(cell.text + ": only silu takes i8");
    cell.codes = cell.type;
    cell.op = silu();
    cell.op.call = [table = silu_table<int8_t>({1, 0}, {1, 0})](const sluice_context *context,
                                                                auto v) {
      return sluice_lookup(context, sluice_as_input(v[0]), &table, v[1]);
    };
    return true;
  }
  std::smatch fields;
  if (!std::regex_match(cell.name, fields, std::regex("swiglu_(fp8|int8)_(32|64|128|row|static)")))
    return false;
  cell.codes = fields[1] == "fp8" ? &kFp8 : &kI8;
  cell.op = swiglu();
  if (fields[2] == "static") {
    cell.op.call = [](const sluice_context *context, auto v) {
      return sluice_swiglu_quantize_static(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                           nullptr, 1, v[2]);
    };
    return true;
  }
  const sluice_scaling scaling{fields[2] == "row" ? SLUICE_WHOLE_ROW : std::stoi(fields[2])};
  cell.group = scaling.group == SLUICE_WHOLE_ROW ? cell.cols : scaling.group;
  cell.op.outputs = 2;
  cell.op.call = [scaling](const sluice_context *context, auto v) {
    return sluice_swiglu_quantize_dynamic(context, sluice_as_input(v[0]), sluice_as_input(v[1]),
                                          nullptr, scaling, v[2], v[3]);
  };
  return true;
}

double worst_error_in_codes(const Cell &cell, const std::vector<Bits> &inputs,
                            const std::vector<Bits> &outputs) {
  const bool is_fp8 = cell.codes->dtype == SLUICE_FP8_E4M3;
  double worst = 0;
  for (size_t i = 0; i < inputs[0].size(); ++i) {
    std::vector<double> values;
    for (const Bits &input : inputs) {
      values.push_back(cell.type->size == 1 ? code_value(*cell.type, input[i])
                                            : cell.type->decode(input[i]));
    }
    const double scale = cell.group > 0 ? kF32.decode(outputs[1][i]) : 1;
    const double exact = std::clamp(cell.op.exact(values, 0).value / scale,
                                    is_fp8 ? -448.0 : -128.0, is_fp8 ? 448.0 : 127.0);
    const double step = is_fp8 ? std::ldexp(1, std::max(std::ilogb(exact), -6) - 3) : 1;
    const double error = std::abs(code_value(*cell.codes, outputs[0][i]) - exact) / step;
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

}  // namespace sluice::bench
