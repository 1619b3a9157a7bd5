// The meaning of each opcode, from the PTX ISA. A register's bits above its width are unspecified.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "testbed/codes.h"
#include "testbed/elements.h"
#include "tests/cuda/ptx_program.h"

namespace sluice::testing {
namespace {

using Action = PtxInstruction::Action;

struct Opcode {
  explicit Opcode(const std::string &text) {
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, '.');) parts.push_back(part);
  }
  [[nodiscard]] bool has(const char *part) const { return std::ranges::count(parts, part) > 0; }
  [[nodiscard]] const std::string &type() const { return parts.back(); }
  std::vector<std::string> parts;
};

int width(const std::string &type) {
  return type == "pred" ? 1 : std::stoi(type.substr(type.find_first_of("123456789")));
}

uint64_t low_bits(uint64_t value, int bits) { return value << (64 - bits) >> (64 - bits); }

// Reads a register as an integer type.
auto integer_reader(const std::string &type) {
  return [unused = 64 - width(type), is_signed = type[0] == 's'](uint64_t value) {
    return is_signed ? static_cast<int64_t>(value << unused) >> unused
                     : static_cast<int64_t>(value << unused >> unused);
  };
}

float to_float(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
// A GPU's arithmetic gives this one NaN, whatever went in.
uint64_t from_float(float value) {
  return std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value);
}

// An action from a function of up to three source registers.
Action computing(auto function) {
  return [function](PtxThread &thread, const PtxInstruction &in) {
    std::vector<uint64_t> &r = thread.registers;
    const size_t last = in.sources.size() - 1;
    r[in.targets[0]] =
        function(r[in.sources[0]], r[in.sources[std::min<size_t>(1, last)]], r[in.sources[last]]);
  };
}

Action on_floats(auto function) {
  return computing([function](uint64_t a, uint64_t b, uint64_t c) {
    return from_float(function(to_float(a), to_float(b), to_float(c)));
  });
}

// An instruction that flushes subnormals, and is as many ULP out as the ISA allows: upwards for
// some operands, and downwards for others. Results that the ISA lists as special cases are exact.
Action estimate(double (*function)(double), int ulps) {
  const auto flushed = [](float value) {
    return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
  };
  return on_floats([=](float a, float, float) {
    const float nearest = flushed(static_cast<float>(function(flushed(a))));
    if (flushed(a) == 0 || !std::isnormal(nearest)) return nearest;
    const bool is_high = std::popcount(std::bit_cast<uint32_t>(a)) % 2 == 0;
    return flushed(
        std::bit_cast<float>(std::bit_cast<int32_t>(nearest) + (is_high ? ulps : -ulps)));
  });
}

Action float_arithmetic(const Opcode &op) {
  const std::string &name = op.parts[0];
  // Without .rn, ptxas would be free to fuse a product into a sum.
  if (op.has("rn") && !op.has("ftz")) {
    if (name == "add") return on_floats([](float a, float b, float) { return a + b; });
    if (name == "sub") return on_floats([](float a, float b, float) { return a - b; });
    if (name == "mul") return on_floats([](float a, float b, float) { return a * b; });
    if (name == "div") return on_floats([](float a, float b, float) { return a / b; });
    if (name == "rcp") return on_floats([](float a, float, float) { return 1 / a; });
    if (name == "fma")
      return on_floats([](float a, float b, float c) { return std::fma(a, b, c); });
  }
  if (op.has("approx") && op.has("ftz")) {
    if (name == "rcp") return estimate([](double a) { return 1 / a; }, 1);
    if (name == "ex2") return estimate([](double a) { return std::exp2(a); }, 2);
  }
  if (op.has("ftz")) return {};
  if (name == "neg") return on_floats([](float a, float, float) { return -a; });
  if (name != "min" && name != "max") return {};
  return on_floats([is_max = name == "max", keeps_nan = op.has("NaN")](float a, float b, float) {
    if (keeps_nan && std::isunordered(a, b)) return NAN;
    if (a == b) return std::signbit(a) == is_max ? b : a;
    return is_max ? std::fmax(a, b) : std::fmin(a, b);
  });
}

Action larger_halves() {
  return computing([](uint64_t a, uint64_t b, uint64_t) {
    const auto larger = [&](int shift) -> uint64_t {
      const double x = kF16.decode(a >> shift & 0xffff);
      const double y = kF16.decode(b >> shift & 0xffff);
      return (std::isunordered(x, y) ? 0x7fffU : kF16.encode(std::max(x, y))) << shift;
    };
    return larger(0) | larger(16);
  });
}

Action integer_arithmetic(const Opcode &op) {
  const std::string &name = op.parts[0];
  const auto read = integer_reader(op.type());
  const auto binary = [&](auto function) {
    return computing(
        [=](uint64_t a, uint64_t b, uint64_t) -> uint64_t { return function(read(a), read(b)); });
  };
  const auto wrapping = [&](auto function) {
    return computing([=](uint64_t a, uint64_t b, uint64_t) { return function(a, b); });
  };
  if (op.has("hi") || op.has("sat") || op.has("cc") || op.type().ends_with("x2")) return {};
  if (name == "add") return wrapping(std::plus{});
  if (name == "sub") return wrapping(std::minus{});
  if (name == "and") return wrapping(std::bit_and{});
  if (name == "or") return wrapping(std::bit_or{});
  if (name == "xor") return wrapping(std::bit_xor{});
  if (name == "not") return wrapping([](uint64_t a, uint64_t) { return ~a; });
  if (name == "neg") return wrapping([](uint64_t a, uint64_t) { return -a; });
  if (name == "min") return binary([](int64_t a, int64_t b) { return std::min(a, b); });
  if (name == "max") return binary([](int64_t a, int64_t b) { return std::max(a, b); });
  if (name == "div") return binary(std::divides{});
  if (name == "rem") return binary(std::modulus{});
  if (name == "shl") return wrapping([](uint64_t a, uint64_t b) { return a << (b & 63); });
  if (name == "shr") {
    return computing(
        [read, is_signed = op.type()[0] == 's'](uint64_t a, uint64_t b, uint64_t) -> uint64_t {
          return is_signed ? read(a) >> (b & 63) : static_cast<uint64_t>(read(a)) >> (b & 63);
        });
  }
  if (name == "bfe" && op.type()[0] == 'u') {
    return computing([](uint64_t a, uint64_t from, uint64_t count) {
      return low_bits(a >> from, static_cast<int>(count));
    });
  }
  if (name != "mul" && name != "mad") return {};
  return computing([read, adds = name == "mad"](uint64_t a, uint64_t b, uint64_t c) {
    return static_cast<uint64_t>(read(a)) * static_cast<uint64_t>(read(b)) + (adds ? c : 0);
  });
}

Action comparison(const Opcode &op) {
  // Which of less, equal, greater and unordered make it true.
  static const std::map<std::string, int> outcomes{
      {"lt", 1},  {"eq", 2},  {"le", 3},   {"gt", 4},   {"ne", 5},   {"ge", 6},   {"num", 7},
      {"nan", 8}, {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12}, {"neu", 13}, {"geu", 14}};
  if (op.parts.size() != 3 || op.type().ends_with("x2") || op.type() == "f64") return {};
  const auto compare = [wanted = outcomes.at(op.parts[1])](auto a, auto b) -> uint64_t {
    const int outcome = (a < b ? 1 : 0) | (a == b ? 2 : 0) | (a > b ? 4 : 0);
    return ((outcome == 0 ? 8 : outcome) & wanted) != 0 ? 1 : 0;
  };
  if (op.type().ends_with("f16")) {
    return computing(
        [=, type = op.type() == "f16" ? kF16 : kBF16](uint64_t a, uint64_t b, uint64_t) {
          return compare(type.decode(a & 0xffff), type.decode(b & 0xffff));
        });
  }
  return computing(
      [=, read = integer_reader(op.type()), kind = op.type()[0]](uint64_t a, uint64_t b, uint64_t) {
        if (kind == 'f') return compare(to_float(a), to_float(b));
        if (kind == 's') return compare(read(a), read(b));
        return compare(static_cast<uint64_t>(read(a)), static_cast<uint64_t>(read(b)));
      });
}

Action conversion(const Opcode &op) {
  const std::string &from = op.type();
  const std::string &to = op.parts[op.parts.size() - 2];
  if (op.parts == std::vector<std::string>{"cvt", "pack", "sat", "s8", "s32", "b32"}) {
    return computing([](uint64_t a, uint64_t b, uint64_t c) {
      const auto byte = [](uint64_t bits) -> uint64_t {
        return static_cast<uint8_t>(std::clamp(static_cast<int32_t>(bits), -128, 127));
      };
      return c << 16 | byte(a) << 8 | byte(b);
    });
  }
  if (op.parts.size() == 3 && from[0] != 'f' && from[0] != 'b' && to[0] != 'f') {
    return computing([read = integer_reader(from)](uint64_t a, uint64_t, uint64_t) -> uint64_t {
      return read(a);
    });
  }
  if (op.parts.size() == 3 && from == "f16" && to == "f32") {
    return computing([](uint64_t a, uint64_t, uint64_t) {
      return from_float(static_cast<float>(kF16.decode(a & 0xffff)));
    });
  }
  if (to == "e4m3x2" && from == "f32" && op.has("rn") && op.has("satfinite") && !op.has("relu")) {
    return computing([](uint64_t a, uint64_t b, uint64_t) {
      const auto code = [](uint64_t bits) -> uint64_t {
        return std::isnan(to_float(bits)) ? 0x7f : nearest_code(kFp8, to_float(bits));
      };
      return code(a) << 8 | code(b);
    });
  }
  if (op.parts.size() != 4 || !op.has("rn") || from != "f32") return {};
  const auto narrow = [type = to[0] == 'b' ? kBF16 : kF16](uint64_t bits) -> uint64_t {
    return std::isnan(to_float(bits)) ? 0x7fff : type.encode(to_float(bits));
  };
  // Of a pair, the first source goes in the upper half; a single source fills both.
  return computing(
      [narrow](uint64_t a, uint64_t b, uint64_t) { return narrow(a) << 16 | narrow(b); });
}

Action access(const Opcode &op) {
  const bool is_load = op.parts[0] == "ld";
  const bool is_global = op.has("global");
  const bool is_shared = op.has("shared");
  if (!is_global && !is_shared && !op.has("param")) return {};
  return [=, size = size_t(width(op.type()) / 8), read = integer_reader(op.type())](
             PtxThread &thread, const PtxInstruction &in) {
    const std::vector<int> &values = is_load ? in.targets : in.sources;
    const uint64_t address = thread.registers[is_load ? in.sources[0] : in.targets[0]] + in.offset;
    if (address % (size * values.size()) != 0) throw std::runtime_error("misaligned address");
    if (is_global) thread.block->check_access(address, size * values.size());
    auto *memory = std::bit_cast<std::byte *>(static_cast<uintptr_t>(address));
    if (is_shared)
      memory =
          &thread.block->shared.at(address + size * values.size() - 1) + 1 - size * values.size();
    for (const int slot : values) {
      uint64_t &value = thread.registers[slot];
      if (is_load) {
        std::memcpy(&value, memory, size);
        value = read(value);
      } else {
        std::memcpy(memory, &value, size);
      }
      memory += size;
    }
  };
}

// Also packs or unpacks a register's parts.
Action move(const Opcode &op, const PtxInstruction &operands) {
  const auto parts = static_cast<int>(std::max(operands.targets.size(), operands.sources.size()));
  return [bits = width(op.type()) / parts](PtxThread &thread, const PtxInstruction &in) {
    uint64_t whole = 0;
    for (size_t i = 0; i < in.sources.size(); ++i) {
      const uint64_t part = thread.registers[in.sources[i]];
      whole |= (in.sources.size() == 1 ? part : low_bits(part, bits)) << (i * bits);
    }
    for (size_t i = 0; i < in.targets.size(); ++i)
      thread.registers[in.targets[i]] = whole >> (i * bits);
  };
}

Action permute_bytes() {
  return computing([](uint64_t a, uint64_t b, uint64_t picks) {
    const uint64_t bytes = b << 32 | low_bits(a, 32);
    uint64_t result = 0;
    for (int i = 0; i < 4; ++i, picks >>= 4) {
      const uint64_t byte = bytes >> 8 * (picks & 7) & 255;
      result |= ((picks & 8) == 0 ? byte : (byte >> 7) * 255) << 8 * i;
    }
    return result;
  });
}

Action find_action(const Opcode &op, const PtxInstruction &operands) {
  const std::string &name = op.parts[0];
  const auto stopping = [](PtxThread::State state) {
    return [state](PtxThread &thread, const PtxInstruction &) { thread.state = state; };
  };
  if (name == "ret") return stopping(PtxThread::kDone);
  if (name == "bar") return stopping(PtxThread::kAtBarrier);
  if (name == "shfl" && op.has("bfly")) return stopping(PtxThread::kAtShuffle);
  if (name == "bra")
    return [](PtxThread &thread, const PtxInstruction &in) {
      thread.next = thread.registers[in.targets[0]];
    };
  if (name == "ld" || name == "st") return access(op);
  if (name == "mov") return move(op, operands);
  if (name == "cvt") return conversion(op);
  if (name == "setp") return comparison(op);
  if (name == "prmt" && op.parts.size() == 2) return permute_bytes();
  if (name == "selp")
    return computing([](uint64_t a, uint64_t b, uint64_t c) { return (c & 1) != 0 ? a : b; });
  const bool is_float = op.type().find('f') != std::string::npos;
  if (is_float && name == "abs" && !op.has("ftz")) {
    const uint64_t mask =
        op.type().ends_with("x2") ? 0x7fff7fff : low_bits(~uint64_t{0}, width(op.type()) - 1);
    return computing([mask](uint64_t a, uint64_t, uint64_t) { return a & mask; });
  }
  if (op.parts == std::vector<std::string>{"max", "NaN", "f16x2"}) return larger_halves();
  if (is_float) return op.type() == "f32" ? float_arithmetic(op) : Action();
  return integer_arithmetic(op);
}

}  // namespace

Action ptx_action(const std::string &opcode, const PtxInstruction &operands) {
  Action action = find_action(Opcode(opcode), operands);
  if (!action) throw std::invalid_argument("the stand-in does not know " + opcode);
  return action;
}

}  // namespace sluice::testing
