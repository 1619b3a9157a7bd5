// Fuzzes the validation of views against a brute-force oracle, and runs whatever it accepts.
#include <fuzzer/FuzzedDataProvider.h>
#include <sluice/sluice.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdlib>

namespace {

constexpr int kBytes = 1024;
constexpr int kInputs = 3, kViews = 5;
using Bytes = std::bitset<kBytes>;
using Views = std::array<sluice_output, kViews>;

alignas(64) std::array<unsigned char, kBytes> memory;

void require(bool holds) {
  if (!holds) std::abort();
}

int size_of(const sluice_output &view) { return view.dtype == SLUICE_F32 ? 4 : 2; }

int64_t byte_of(const sluice_output &view, int64_t row, int64_t col) {
  const int64_t start = static_cast<unsigned char *>(view.data) - memory.data();
  return start + (view.offset + row * view.row_stride + col * view.col_stride) * size_of(view);
}

Bytes bytes_of(const sluice_output &view) {
  Bytes bytes;
  for (int64_t i = 0; i < view.rows * view.cols * size_of(view); ++i) {
    const int64_t element = i / size_of(view);
    bytes.set(byte_of(view, element / view.cols, element % view.cols) + i % size_of(view));
  }
  return bytes;
}

bool have_equal_strides(const sluice_output &a, const sluice_output &b) {
  return (a.rows == 1 || a.row_stride == b.row_stride) &&
         (a.cols == 1 || a.col_stride == b.col_stride);
}

enum class Verdict : uint8_t { accept, either, refuse };

Verdict oracle(const Views &v) {
  const int64_t rows = v[0].rows, cols = v[0].cols;
  Verdict verdict = Verdict::accept;
  for (int out = kInputs; out < kViews && rows * cols > 0; ++out) {
    const Bytes written = bytes_of(v[out]);
    if (static_cast<int64_t>(written.count()) < rows * cols * size_of(v[out]))
      return Verdict::refuse;
    for (int other = 0; other < out; ++other) {
      const bool alike = have_equal_strides(v[out], v[other]);
      if (alike && other < kInputs && byte_of(v[out], 0, 0) == byte_of(v[other], 0, 0)) continue;
      if ((written & bytes_of(v[other])).any()) return Verdict::refuse;
      const auto precedes = [&](int a, int b) {
        return byte_of(v[a], rows - 1, cols - 1) < byte_of(v[b], 0, 0);
      };
      if (!alike && !precedes(out, other) && !precedes(other, out)) verdict = Verdict::either;
    }
  }
  return verdict;
}

sluice_status call(const Views &v) {
  return sluice_swiglu_backward(nullptr, sluice_as_input(v[0]), sluice_as_input(v[1]), nullptr,
                                sluice_as_input(v[2]), v[3], v[4]);
}

// Small views, which all fit the memory.
void check_overlaps(FuzzedDataProvider &data) {
  const auto up_to = [&](int64_t most) { return data.ConsumeIntegralInRange<int64_t>(0, most); };
  Views v;
  v[0] = {nullptr, data.ConsumeBool() ? SLUICE_F32 : SLUICE_BF16, up_to(5), up_to(7)};
  for (int k = 0; k < kViews; ++k) {
    v[k] = v[std::max(k - 1, 0)];
    if (k == 0 || data.ConsumeBool()) v[k].row_stride = up_to(14), v[k].col_stride = up_to(5);
    v[k].data = memory.data() + up_to(4) * 140 + up_to(3);
    v[k].offset = up_to(20);
  }
  memory.fill(0x3f);
  const sluice_status status = call(v);
  const bool accepted = status == SLUICE_OK;
  require(accepted || status == SLUICE_ERROR_OVERLAP || status == SLUICE_ERROR_SELF_OVERLAP);
  require(oracle(v) != (accepted ? Verdict::refuse : Verdict::accept));
  const Bytes written = accepted ? bytes_of(v[3]) | bytes_of(v[4]) : Bytes();
  for (int i = 0; i < kBytes; ++i) require(written[i] || memory[i] == 0x3f);
}

// Any fields at all. The two outputs are one view, so nothing but an empty call may be accepted.
void check_wild_fields(FuzzedDataProvider &data) {
  const auto wild = [&] {
    return data.ConsumeIntegral<int64_t>() >> data.ConsumeIntegralInRange(0, 63);
  };
  Views v;
  v[0] = {memory.data(), static_cast<sluice_dtype>(data.ConsumeIntegralInRange(0, 7)), wild(),
          wild()};
  for (int k = 0; k < kViews - 1; ++k) {
    if (k == 0 || data.ConsumeBool()) v[k].row_stride = wild(), v[k].col_stride = wild();
    v[k].offset = wild();
    v[k + 1] = v[k];
  }
  require(call(v) != SLUICE_OK || v[0].rows == 0 || v[0].cols == 0);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  FuzzedDataProvider data(bytes, size);
  (data.ConsumeBool() ? check_overlaps : check_wild_fields)(data);
  return 0;
}
