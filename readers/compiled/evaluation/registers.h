#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "readers/compiled/assembly/listing.h"
#include "readers/compiled/evaluation/value.h"

namespace rooftile::compiled {

inline constexpr std::size_t most_warps = 32;
inline constexpr std::size_t widest_warp = 64;

// Calls `visit` with the number of each bit that is set.
template <class Visit>
void each_bit(Word bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

// Some of a block's threads.
struct Threads {
  std::array<Word, most_warps> lanes{};  // a bit for each, in each warp
  Word warps = 0;                        // a bit for each that has any

  void add(std::size_t warp, Word more) {
    lanes[warp] |= more;
    warps |= Word{more != 0} << warp;
  }
  [[nodiscard]] std::size_t first_warp() const { return std::countr_zero(warps); }
  [[nodiscard]] std::size_t first_lane() const { return std::countr_zero(lanes[first_warp()]); }
};

// The registers of a block's threads. A warp whose lanes agree keeps one value, as most do.
class Registers {
 public:
  Registers(Register count, std::size_t warps, std::size_t warp_size)
      : warps_(warps), warp_size_(warp_size), cells_(count * warps), lanes_(count) {}

  void clear() { std::ranges::fill(cells_, Cell()); }
  [[nodiscard]] Word all_lanes() const { return low_bits(~Word{0}, warp_size_); }

  // It points into `operand`, if that is a constant.
  [[nodiscard]] WarpValues read(const Operand& operand, std::size_t warp) const {
    if (operand.reg == no_register) return {&operand.constant};
    const Cell& cell = cells_[operand.reg * warps_ + warp];
    if (!cell.varies) return {&cell.value};
    return {&lanes_[operand.reg][warp * warp_size_], 1};
  }

  void write(Register to, std::size_t warp, Word lanes, WarpValues values) {
    Cell& cell = cells_[to * warps_ + warp];
    if (lanes == all_lanes() && !values.varies()) {
      cell = {values[0]};
      return;
    }
    lanes_[to].resize(warps_ * warp_size_);
    const std::span own(&lanes_[to][warp * warp_size_], warp_size_);
    if (lanes == all_lanes()) {
      std::copy_n(values.values, warp_size_, own.begin());
    } else {
      if (!cell.varies) std::ranges::fill(own, cell.value);
      each_bit(lanes, [&](std::size_t lane) { own[lane] = values[lane]; });
    }
    cell = {own[0], std::ranges::any_of(own, [&](Word value) { return value != own[0]; })};
  }

 private:
  struct Cell {
    Word value = 0;
    bool varies = false;
  };

  std::size_t warps_;
  std::size_t warp_size_;
  std::vector<Cell> cells_;
  std::vector<std::vector<Word>> lanes_;
};

}  // namespace rooftile::compiled
