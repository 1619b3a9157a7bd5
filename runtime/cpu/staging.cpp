#include "runtime/cpu/staging.h"

#include <algorithm>
#include <bit>

#include "runtime/cpu/tiles.h"

namespace sluice {
namespace {

constexpr int64_t kGranule = 64;       // elements, so that each copy is whole cache lines
constexpr int64_t kLongPeriod = 4096;  // elements of a batch, which then takes several blocks
constexpr int64_t kBatchesInBand = 8;
constexpr int64_t kBandElements = 1 << 16;
constexpr int64_t kBeyondCache = 1 << 20;  // elements of one thread's share

// The elements that are copied together. Where rows are joined, a block may begin and end inside
// one.
struct Block {
  std::array<Region, 3> pieces;
  int piece_count;
  int64_t rows, cols;  // as the kernels see it
};

// What tells one block of an input from another.
struct Source {
  uint64_t address;
  int64_t first_cols, elements;

  bool operator==(const Source &) const = default;
};

class Stage {
 public:
  Stage(const CpuOp &op, const Call &call, const Plan &plan, Role role, int stack_bytes)
      : op_(op),
        movers_(op.movers()),
        call_(call),
        plan_(plan),
        role_(role),
        staged_call_(call.part({})) {
    partners_.fill(-1);
    find_partners(0, call.inputs);
    find_partners(call.inputs, call.operand_count);
    int element_bytes = 0;
    for (int i = 0; i < call.operand_count; ++i) {
      if (!plan.stages(i)) continue;
      element_bytes += call.sizes[i];
      repeats_in_batches_ &= call.operands[i].batch_stride == 0;
      has_periodic_input_ |= call.operands[i].row_stride == 0 && call.rows > 1;
      // Copies of the outputs are read straight back.
      if (i >= call.inputs) role_ = kSmall;
    }
    capacity_ =
        std::min(int64_t{stack_bytes / element_bytes}, call.rows * call.cols + kGranule - 1) &
        -kGranule;
    bytes_ = capacity_ * element_bytes + int64_t{kGatherSlack} * std::popcount(plan.staged);
  }

  [[gnu::noinline]] void run() {
    auto next = reinterpret_cast<uintptr_t>(__builtin_alloca(bytes_ + kCacheLine));
    next += -next % kCacheLine;
    for (int i = 0; i < call_.operand_count; ++i) {
      if (!plan_.stages(i)) continue;
      staged_call_.operands[i] = {next, 0, 1, 0};
      sources_[i].elements = 0;
      next += capacity_ * call_.sizes[i] + kGatherSlack;
    }
    if (plan_.joins_rows) return run_joined();
    run_apart();
  }

 private:
  void run_joined() {
    const int64_t cols = call_.cols;
    const int64_t tile = op_.variants[plan_.layout][role_].tile;
    // In blocks of whole rows, an input that is the same in every row is copied only once.
    const int64_t in_rows = rows_that_fill(capacity_, cols, std::max(tile, kGranule)) * cols;
    const bool by_rows =
        in_rows > 0 && (has_periodic_input_ || plan_.transposes || (in_rows & (tile - 1)) == 0);
    const int64_t elements = call_.rows * cols;
    int64_t length = by_rows ? in_rows : whole_tiles(capacity_);
    if (elements <= capacity_) length = elements;

    int64_t row = 0;
    int64_t col = 0;
    for (int64_t left = elements; left > 0; left -= length) {
      Block block;
      block.piece_count = 0;
      block.rows = 1;
      block.cols = std::min(left, length);
      for (int64_t missing = block.cols; missing > 0;) {
        Region &piece = block.pieces[block.piece_count++];
        piece = {row, col == 0 ? std::max<int64_t>(missing / cols, 1) : 1, col,
                 std::min(missing, cols - col)};
        missing -= piece.rows * piece.cols;
        col += piece.cols;
        if (col == cols) row += piece.rows, col = 0;
      }
      run_block(block);
    }
  }

  void run_apart() {
    int64_t width = call_.cols <= capacity_ ? call_.cols : whole_tiles(capacity_);
    int64_t height = capacity_ / width;
    if (plan_.transposes) {
      // Each column of a block is two cache lines, or one if that leaves the rows too short.
      height = kCacheLine / call_.sizes[0];
      if (capacity_ >= 2 * height * 128) height *= 2;
      height = std::min(height, call_.rows);
      width = whole_tiles(capacity_ / height);
    }
    // A transposed operand is read down its columns, which uses each of their pages many times.
    const int64_t strip = plan_.transposes ? width : call_.cols;
    for (int64_t first = 0; first < call_.cols; first += strip) {
      for (int64_t row = 0; row < call_.rows; row += height) {
        for (int64_t col = first; col < std::min(first + strip, call_.cols); col += width) {
          const Region region{row, std::min(height, call_.rows - row), col,
                              std::min(width, call_.cols - col)};
          run_block({{region}, 1, region.rows, region.cols});
        }
      }
    }
  }

  [[nodiscard]] int64_t whole_tiles(int64_t count) const {
    const int64_t tile = op_.variants[plan_.layout][role_].tile;
    return count & -std::min<int64_t>(tile, static_cast<int64_t>(std::bit_floor<uint64_t>(count)));
  }

  void run_block(const Block &block) {
    // If the copies serve every batch, the kernels take the batches as their rows.
    const bool at_once = block.rows == 1 && repeats_in_batches_;
    staged_call_.rows = at_once ? call_.batches : block.rows;
    staged_call_.cols = block.cols;
    for (int64_t batch = 0; batch < (at_once ? 1 : call_.batches); ++batch) {
      for (int i = 0; i < call_.operand_count; ++i) {
        Operand &seen = staged_call_.operands[i];
        if (plan_.stages(i)) {
          seen.row_stride = at_once ? 0 : block.cols;
          if (i < call_.inputs) gather(i, block, batch);
        } else {
          seen.address = start_of(i, block.pieces[0], batch).address;
          seen.row_stride = at_once ? seen.batch_stride : call_.operands[i].row_stride;
        }
      }
      run_tiles(op_, plan_.layout, staged_call_, role_);
      if (plan_.staged >> call_.inputs != 0) scatter(block, batch);
    }
  }

  void gather(int input, const Block &block, int64_t batch) {
    if (follows_another(input)) return;
    const Source source{start_of(input, block.pieces[0], batch).address, block.pieces[0].cols,
                        block.rows * block.cols};
    if (sources_[input] == source) return;
    sources_[input] = source;
    // What lies between a view's rows must not be read, unless it is more of the view.
    const Operand &view = call_.operands[input];
    const bool may_read_gaps =
        !call_.is_transposed || (view.row_stride == 1 && call_.rows >= view.col_stride);
    each_piece(input, block, [&](const Region &piece, Extent extent, int64_t offset) {
      extent.may_read_gaps = may_read_gaps;
      const Operand from = start_of(input, piece, batch);
      const uint64_t to = copy_of(input) + offset;
      if (partners_[input] < 0) return movers_.gather(to, from, extent);
      movers_.separate(from, to, copy_of(partners_[input]) + offset, extent);
    });
  }

  void scatter(const Block &block, int64_t batch) const {
    for (int output = call_.inputs; output < call_.operand_count; ++output) {
      if (!plan_.stages(output) || follows_another(output)) continue;
      each_piece(output, block, [&](const Region &piece, const Extent &extent, int64_t offset) {
        const Operand to = start_of(output, piece, batch);
        const uint64_t from = copy_of(output) + offset;
        if (partners_[output] < 0) return movers_.copy(to, {from, piece.cols, 1, 0}, extent);
        movers_.interleave(to, from, copy_of(partners_[output]) + offset, extent);
      });
    }
  }

  // Two staged operands that are interleaved are moved together, in the first one's turn.
  void find_partners(int begin, int end) {
    const auto is_single = [&](int i) { return plan_.stages(i) && partners_[i] < 0; };
    for (int first = begin; first < end; ++first) {
      for (int second = begin; second < end && call_.operands[first].col_stride == 2; ++second) {
        if (!is_single(first) || !is_single(second) || !are_paired(call_, first, second)) continue;
        partners_[first] = second;
        partners_[second] = first;
      }
    }
  }

  [[nodiscard]] bool follows_another(int operand) const {
    return partners_[operand] >= 0 &&
           call_.operands[partners_[operand]].address < call_.operands[operand].address;
  }

  // Calls `visit(piece, extent, offset)`, with the offset in bytes into the operand's copy.
  void each_piece(int operand, const Block &block, auto visit) const {
    const int size = call_.sizes[operand];
    int64_t offset = 0;
    for (const Region &piece : std::span(block.pieces).first(block.piece_count)) {
      visit(piece, Extent{piece.rows, piece.cols, size}, offset);
      offset += piece.rows * piece.cols * size;
    }
  }

  [[nodiscard]] Operand start_of(int operand, const Region &piece, int64_t batch) const {
    return call_.operand_at(operand, piece.row, piece.col, batch);
  }

  [[nodiscard]] uint64_t copy_of(int operand) const {
    return staged_call_.operands[operand].address;
  }

  const CpuOp &op_;
  const Movers &movers_;
  const Call &call_;
  Plan plan_;
  Role role_;
  Call staged_call_;                          // the current block, as the kernels see it
  std::array<Source, kMaxOperands> sources_;  // of what each input's copy holds
  std::array<int, kMaxOperands> partners_;    // or -1
  int64_t capacity_;                          // of a copy, in elements
  int64_t bytes_;                             // of them all
  bool repeats_in_batches_ = true;
  bool has_periodic_input_ = false;
};

}  // namespace

void run_staged(const CpuOp &op, const Call &call, const Plan &plan, Role role, int stack_bytes) {
  if (call.batches == 1) return Stage(op, call, plan, role, stack_bytes).run();
  // Each block goes through several batches before the next, but few enough that the lines which
  // were prefetched for that one are still in cache.
  // Beyond the cache, reading in order matters more than copying less.
  const bool in_order = call.elements() >= kBeyondCache && call.rows * call.cols > kLongPeriod;
  const int64_t band =
      in_order ? 1 : std::max(kBatchesInBand, kBandElements / (call.rows * call.cols));
  for (int64_t first = 0; first < call.batches; first += band) {
    const Call part =
        call.part({0, call.rows, 0, call.cols}, first, std::min(band, call.batches - first));
    Stage(op, part, plan, role, stack_bytes).run();
  }
}

}  // namespace sluice
