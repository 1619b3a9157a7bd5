#include "testbed/accuracy.h"

#include <cmath>
#include <iomanip>

namespace sluice::testing {

std::ostream &operator<<(std::ostream &stream, const WorstError &worst) {
  stream << std::setprecision(4) << worst.ulp << " ULP at" << std::setprecision(9);
  for (const double input : worst.inputs) {
    stream << " " << input << " (" << std::hexfloat << input << std::defaultfloat << ")";
  }
  return stream << ": output " << worst.output << " is " << worst.actual << ", exactly "
                << std::setprecision(12) << worst.exact;
}

WorstError worst_error(const Operation &op, const ElementType &type,
                       const std::vector<Bits> &inputs, const std::vector<Bits> &outputs) {
  WorstError worst;
  std::vector<double> values(op.inputs);
  for (size_t i = 0; i < inputs[0].size(); ++i) {
    for (int k = 0; k < op.inputs; ++k) values[k] = type.decode(inputs[k][i]);
    for (int k = 0; k < op.outputs; ++k) {
      const Exact exact = op.exact(values, k);
      const double actual = type.decode(outputs[k][i]);
      const double error = ulp_error(type, actual, exact);
      if (!(error <= worst.ulp)) {
        worst = {std::isnan(error) ? INFINITY : error, values, k, actual, exact.value};
      }
    }
  }
  return worst;
}

WorstError worst_error(Backend &backend, const Operation &op, const ElementType &type,
                       const std::vector<Bits> &inputs) {
  return worst_error(op, type, inputs, backend.evaluate(op, type, inputs));
}

Bits consecutive(uint32_t first, size_t count, uint32_t step) {
  Bits bits(count);
  for (size_t i = 0; i < count; ++i) bits[i] = first + static_cast<uint32_t>(i) * step;
  return bits;
}

Bits special_values(const ElementType &type) {
  const uint32_t sign = type.encode(-0.0);
  const uint32_t infinity = type.encode(INFINITY);
  Bits values{1, 3, 1U << type.mantissa_bits, infinity - 1, infinity, infinity + 1, sign - 1};
  for (const double value :
       {0.0,  1e-20, 1.0,  1.27846456, 7.0,  7.5,   10.0,  16.6352, 18.0, 75.9,
        76.0, 76.3,  83.2, 88.0,       90.5, 100.0, 104.0, 138.7,   1e4,  1e30}) {
    values.push_back(type.encode(value));
  }
  for (const uint32_t positive : Bits(values)) values.push_back(positive | sign);
  return values;
}

Bits random_values(const ElementType &type, size_t count, double wild, std::mt19937 &random) {
  const Bits special = special_values(type);
  std::normal_distribution<double> ordinary(0, 3);
  std::bernoulli_distribution is_wild(wild);
  Bits values(count);
  for (uint32_t &value : values) {
    if (!is_wild(random)) {
      value = type.encode(ordinary(random));
    } else if (random() % 2 == 0) {
      value = special[random() % special.size()];
    } else {
      value = random() >> (32 - 8 * type.size);
    }
  }
  return values;
}

}  // namespace sluice::testing
