#include "bench/workload.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <regex>
#include <stdexcept>

#include "bench/quantized.h"
#include "bench/wrong_result.h"

namespace sluice::bench {

using testing::Bits;
using testing::Buffer;

namespace {

constexpr int64_t kPool = 1 << 16;

Bits values_for(const testing::ElementType &type, const std::string &kind, std::mt19937 &random) {
  if (type.size == 1) return testing::consecutive(0, kPool, 167);
  Bits values = testing::random_values(type, kPool, 0, random);
  if (kind == "normal") return values;
  const bool mixed = kind == "mixed";
  const uint32_t fill = type.encode(mixed ? -1e4 : std::stod(kind));
  for (uint32_t &value : values) value = mixed && random() % 2 == 0 ? value : fill;
  return values;
}

void read_layout(Cell &cell) {
  static const std::regex form(
      "dense|unaligned|padded|read_back|by_rows|broadcast|pooled|transposed|"
      "(packed|interleaved|interleaved_inputs)|(interleaved_gradients)|"
      R"((channels_last|channels_([1-9]\d{0,8})))");
  std::smatch kind;
  const auto require = [&](bool holds, const std::string &otherwise) {
    if (!holds) throw std::invalid_argument(cell.text + ": " + otherwise);
  };
  require(std::regex_match(cell.layout, kind, form), "no such layout");
  require(!kind[1].matched || cell.op.inputs >= 2, "needs two inputs");
  require(!kind[2].matched || cell.op.operands() == 5, "needs two gradients");
  require(!kind[3].matched || cell.is_learnable(), "needs a learnable op");
  require(cell.layout != "by_rows" || !cell.is_learnable(),
          "a learnable op takes all rows at once");
  if (cell.layout == "channels_last") cell.beta_cols = cell.cols;
  if (kind[4].matched) cell.beta_rows = std::stoll(kind[4]);
  require(cell.rows % cell.beta_rows == 0, "the channels must divide the rows");
}

// Whether an operand is one half of a tensor that it shares with the next or the one before.
bool is_half(const Cell &cell, int operand) {
  const bool all = cell.layout == "packed" || cell.layout == "interleaved";
  if (operand < 2) return all || cell.layout == "interleaved_inputs";
  return operand > 2 && cell.group == 0 && (all || cell.layout == "interleaved_gradients");
}

sluice_output view_of(const Cell &cell, int operand, sluice_dtype dtype, int64_t cols) {
  sluice_output view = sluice_dense_output(nullptr, dtype, cell.rows, cols);
  if (is_half(cell, operand)) {
    const auto half = cell.layout == "packed" ? sluice_packed_output : sluice_interleaved_output;
    view = half(nullptr, dtype, cell.rows, cols, operand % 3 == 0 ? SLUICE_FIRST : SLUICE_SECOND);
  }
  if (cell.layout == "unaligned") view.offset = operand + 1;
  if (cell.layout == "padded") view.row_stride += 32;
  const auto give_last_input = [&](const char *layout, int64_t row_stride, int64_t col_stride) {
    if (cell.layout != layout || operand != cell.op.inputs - 1) return;
    view.row_stride = row_stride;
    view.col_stride = col_stride;
  };
  give_last_input("broadcast", 0, 0);
  give_last_input("pooled", 1, 0);
  give_last_input("transposed", 1, cell.rows);
  return view;
}

bool any_is_wrong(const Cell &cell, const std::vector<Bits> &inputs,
                  const std::vector<Bits> &outputs) {
  const testing::ElementType &type = *cell.type;
  std::vector<double> values(inputs.size());
  for (size_t i = 0; i < inputs[0].size(); ++i) {
    for (int k = 0; k < cell.op.inputs; ++k) values[k] = type.decode(inputs[k][i]);
    for (int k = 0; k < cell.op.outputs; ++k) {
      if (is_wrong(type, type.decode(outputs[k][i]), cell.op.exact(values, k))) return true;
    }
  }
  return false;
}

}  // namespace

Cell::Cell(const std::string &text) : text(text) {
  static const std::regex form(
      R"((\w+)/(\w+)/([1-9]\d{0,8})x([1-9]\d{0,8})/(\w+)/([^/]+)/([1-9]\d{0,3}))");
  std::smatch fields;
  if (!std::regex_match(text, fields, form)) {
    throw std::invalid_argument("'" + text + "' is not op/type/ROWSxCOLS/layout/values/threads");
  }
  name = fields[1];
  type = fields[2] == "i8" ? &testing::kI8 : &testing::element_type(fields[2]);
  rows = std::stoll(fields[3]);
  cols = std::stoll(fields[4]);
  layout = fields[5];
  values = fields[6];
  threads = std::stoi(fields[7]);
  const bool is_swish = name == "learnable_swish" || name == "learnable_swish_backward";
  if (!make_quantized(*this))
    op = testing::operation(is_swish ? name.substr(name.find('_') + 1) : name);
  read_layout(*this);
}

Workload::Workload(const Cell &cell, testing::Gpu *gpu) : cell(cell), gpu(gpu) {
  std::mt19937 random(1);
  for (int k = 0; k < cell.op.operands(); ++k) {
    const bool is_scales = cell.group > 0 && k == 3;
    const testing::ElementType &stored =
        cell.codes != nullptr && k >= cell.op.inputs ? *cell.codes : *cell.type;
    const testing::ElementType &type = is_scales ? testing::kF32 : stored;
    sluice_output view =
        view_of(cell, k, type.dtype, is_scales ? (cell.cols - 1) / cell.group + 1 : cell.cols);
    if (!(is_half(cell, k) && k % 3 == 1)) {
      const int64_t span = std::max(view.rows * view.row_stride, view.cols * view.col_stride);
      const Buffer &buffer = buffers_.emplace_back(type, std::max<int64_t>(span, 1) + view.offset,
                                                   Buffer::Guard::before);
      const Bits pool = values_for(type, k == 0 ? cell.values : "normal", random);
      for (int64_t i = 0; i < std::min(buffer.count, kPool); ++i) buffer.set(i, pool[i]);
      for (int64_t i = kPool; i < buffer.count; i += kPool) {
        std::memcpy(buffer.data + i * type.size, buffer.data,
                    std::min(buffer.count - i, kPool) * type.size);
      }
      if (gpu != nullptr) {
        gpu->upload(mirrors_.emplace_back(gpu->allocate(buffer.bytes())).get(), buffer.data,
                    buffer.bytes());
      }
    }
    buffer_of_.push_back(&buffers_.back());
    view.data = gpu == nullptr ? buffers_.back().data : mirrors_.back().get();
    views.push_back(view);
  }
}

bool Workload::is_dense() const {
  return std::ranges::all_of(views, [](const sluice_output &view) {
    return view.row_stride == view.cols && view.col_stride == 1;
  });
}

std::byte *Workload::start(int operand) const {
  return buffer_of_[operand]->data + views[operand].offset * buffer_of_[operand]->type.size;
}

int64_t Workload::bytes(int operand) const {
  return views[operand].rows * views[operand].cols * buffer_of_[operand]->type.size;
}

// The scales have a column for each group.
int64_t Workload::index_of(int operand, int64_t row, int64_t col) const {
  const sluice_output &view = views[operand];
  return view.offset + row * view.row_stride +
         (view.cols < cell.cols ? col / cell.group : col) * view.col_stride;
}

std::vector<int64_t> Workload::sample() const {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < elements(); i += elements() >> 15 | 1) indices.push_back(i);
  return indices;
}

void Workload::read_outputs() const {
  for (int k = cell.op.inputs; k < cell.op.operands(); ++k) {
    const auto *lines = reinterpret_cast<const volatile char *>(start(k));
    for (int64_t i = 0, end = bytes(k); i < end; i += 64) static_cast<void>(lines[i] + 0);
  }
}

void Workload::spoil_outputs() const {
  for (int k = cell.op.inputs; k < cell.op.operands(); ++k) {
    // All ones is a NaN in each floating-point type.
    for (const int64_t i : sample())
      buffer_of_[k]->set(index_of(k, i / cell.cols, i % cell.cols), ~0U);
    if (gpu != nullptr) gpu->upload(views[k].data, buffer_of_[k]->data, buffer_of_[k]->bytes());
  }
}

Errors Workload::errors() const {
  std::vector<Bits> inputs;
  std::vector<Bits> outputs;
  for (int k = 0; k < cell.op.operands(); ++k) {
    if (gpu != nullptr) gpu->download(buffer_of_[k]->data, views[k].data, buffer_of_[k]->bytes());
    Bits &bits = (k < cell.op.inputs ? inputs : outputs).emplace_back();
    for (const int64_t i : sample())
      bits.push_back(buffer_of_[k]->get(index_of(k, i / cell.cols, i % cell.cols)));
  }
  if (cell.codes != nullptr) {
    const double codes = worst_error_in_codes(cell, inputs, outputs);
    return {codes, codes > kRoundingSteps};
  }
  return {testing::worst_error(cell.op, *cell.type, inputs, outputs).ulp,
          any_is_wrong(cell, inputs, outputs)};
}

}  // namespace sluice::bench
