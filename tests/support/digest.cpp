#include "tests/support/digest.h"

#include <cmath>
#include <sstream>

#include "testbed/accuracy.h"

namespace sluice::testing {
namespace {

constexpr size_t kHalf = 1 << 17;

// Half over all bit patterns, then half of either sign with magnitudes from 2^-8 to 2^8.
Bits inputs_for(uint32_t operand) {
  Bits bits = consecutive(operand, 2 * kHalf, 0x9e3779b1 + 0x10002 * operand);
  for (size_t i = kHalf; i < bits.size(); ++i) bits[i] = (bits[i] & 0x87ffffff) + 0x3b800000;
  const Bits special = special_values(kF32);
  for (size_t i = 0; i < special.size() * special.size(); ++i) {
    bits[i] = special[operand == 0 ? i / special.size() : i % special.size()];
  }
  return bits;
}

}  // namespace

std::string digest(Backend &backend) {
  std::ostringstream text;
  for (const Operation &op : operations()) {
    std::vector<Bits> inputs;
    for (int k = 0; k < op.inputs; ++k) inputs.push_back(inputs_for(k));
    uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const Bits &output : backend.evaluate(op, kF32, inputs)) {
      for (const uint32_t bits : output) {
        hash = (hash ^ (std::isnan(kF32.decode(bits)) ? ~0U : bits)) * 0x100000001b3;
      }
    }
    text << op.name << " " << std::hex << hash << "\n";
  }
  return text.str();
}

}  // namespace sluice::testing
