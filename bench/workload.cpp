#include "bench/workload.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <regex>
#include <stdexcept>

namespace sluice::bench {

using testing::Bits;
using testing::Buffer;

namespace {

constexpr size_t kPool = 1 << 16;

Bits values_for(const testing::ElementType &type, const std::string &kind, std::mt19937 &random) {
  Bits values = testing::random_values(type, kPool, 0, random);
  if (kind == "normal") return values;
  const bool mixed = kind == "mixed";
  const uint32_t fill = type.encode(mixed ? -1e4 : std::stod(kind));
  for (uint32_t &value : values) value = mixed && random() % 2 == 0 ? value : fill;
  return values;
}

}  // namespace

Cell::Cell(const std::string &text) : text(text) {
  static const std::regex form(
      R"((\w+)/(\w+)/([1-9]\d{0,8})x([1-9]\d{0,8})/(dense|packed|interleaved|unaligned|padded|read_back)/([^/]+)/([1-9]\d{0,3}))");
  std::smatch fields;
  if (!std::regex_match(text, fields, form)) {
    throw std::invalid_argument("'" + text + "' is not op/type/ROWSxCOLS/layout/values/threads");
  }
  name = fields[1];
  op = &testing::operation(name == "learnable_swish_backward" ? "swish_backward" : name);
  type = &testing::element_type(fields[2]);
  rows = std::stoll(fields[3]);
  cols = std::stoll(fields[4]);
  layout = fields[5];
  values = fields[6];
  threads = std::stoi(fields[7]);
}

Workload::Workload(const Cell &cell, testing::Gpu *gpu) : cell(cell), gpu(gpu) {
  const testing::ElementType &type = *cell.type;
  const bool shares = cell.layout == "packed" || cell.layout == "interleaved";
  if (shares && cell.op->inputs < 2) throw std::invalid_argument(cell.text + ": needs two inputs");

  std::mt19937 random(1);
  for (int k = 0; k < cell.op->operands(); ++k) {
    sluice_output view = sluice_dense_output(nullptr, type.dtype, cell.rows, cell.cols);
    // Two gradients lie as their inputs do.
    const int half_index = k % 3;
    const bool is_half = shares && (k < 2 || k > 2);
    if (is_half) {
      const auto half = cell.layout == "packed" ? sluice_packed_output : sluice_interleaved_output;
      view = half(nullptr, type.dtype, cell.rows, cell.cols,
                  half_index == 0 ? SLUICE_FIRST : SLUICE_SECOND);
    }
    if (cell.layout == "unaligned") view.offset = k + 1;
    if (cell.layout == "padded") view.row_stride += 32;
    if (!(is_half && half_index == 1)) {
      const Buffer &buffer = buffers_.emplace_back(type, cell.rows * view.row_stride + view.offset,
                                                   Buffer::Guard::before);
      const Bits pool = values_for(type, k == 0 ? cell.values : "normal", random);
      for (int64_t i = 0; i < buffer.count; ++i) buffer.set(i, pool[i % kPool]);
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

std::byte *Workload::start(int operand) const {
  return buffer_of_[operand]->data + views[operand].offset * cell.type->size;
}

std::vector<int64_t> Workload::sample(int operand) const {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < elements(); i += elements() >> 16 | 1) {
    indices.push_back(i / cell.cols * views[operand].row_stride +
                      i % cell.cols * views[operand].col_stride);
  }
  return indices;
}

void Workload::read_outputs() const {
  for (int k = cell.op->inputs; k < cell.op->operands(); ++k) {
    const auto *bytes = reinterpret_cast<const volatile char *>(start(k));
    for (int64_t i = 0; i < elements() * cell.type->size; i += 64) static_cast<void>(bytes[i] + 0);
  }
}

void Workload::spoil_outputs() const {
  for (int k = cell.op->inputs; k < cell.op->operands(); ++k) {
    for (const int64_t i : sample(k)) cell.type->store(start(k), i, cell.type->encode(NAN));
    if (gpu != nullptr) gpu->upload(views[k].data, buffer_of_[k]->data, buffer_of_[k]->bytes());
  }
}

double Workload::worst_error() const {
  std::vector<Bits> inputs;
  std::vector<Bits> outputs;
  for (int k = 0; k < cell.op->operands(); ++k) {
    if (gpu != nullptr) gpu->download(buffer_of_[k]->data, views[k].data, buffer_of_[k]->bytes());
    Bits &bits = (k < cell.op->inputs ? inputs : outputs).emplace_back();
    for (const int64_t i : sample(k)) bits.push_back(cell.type->load(start(k), i));
  }
  return testing::worst_error(*cell.op, *cell.type, inputs, outputs).ulp;
}

}  // namespace sluice::bench
