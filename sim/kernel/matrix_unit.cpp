#include "sim/kernel/matrix_unit.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"

namespace rooftile::kernel {

MatrixUnit::MatrixUnit(const Target& target, MathFormat format, const KernelDesign& design)
    : device_(target.device), known_(target.wanted.known), format_(format), design_(design) {
  const std::vector<MatrixInstruction>& known = device_.tensor.instructions;
  const std::string& wanted = target.wanted.instruction;
  const std::string_view name = wanted.empty() ? design.instruction : wanted;
  auto found =
      std::find_if(known.begin(), known.end(), [&](const auto& i) { return i.name == name; });
  if (found == known.end() && name != "vector") {
    if (!wanted.empty()) {
      std::vector<std::string> choices = {"vector"};
      for (const MatrixInstruction& instruction : known) choices.push_back(instruction.name);
      throw InputError(device_.name, unknown_choice("instruction", wanted, choices));
    }
    found = known.begin();
  }
  if (found != known.end() && device_.tensor.speedup(format) > 0) shape_ = &*found;
  specialized_ = design.specialized && reads_shared() && device_.sm.copy == CopyPath::bulk;
  // The description gives the cluster that libraries use. CUDA guarantees a kernel up to eight.
  const Count most = device_.sm.max_cluster > 1 ? std::max<Count>(8, device_.sm.max_cluster) : 1;
  if (std::max<Count>(1, known_.cluster) * std::max<Count>(1, known_.cluster_n) > most) {
    throw InputError(known_.cluster > 1 ? "--cluster-m" : "--cluster-n",
                     fmt::format("a cluster of {} has at most {} blocks", device_.name, most));
  }
}

Count MatrixUnit::cluster() const {
  if (known_.cluster > 0) return known_.cluster;
  return specialized_ ? std::min(device_.sm.max_cluster, design_.max_cluster) : 1;
}

Bytes MatrixUnit::room_for_sums() const {
  if (sums_in_tensor_memory()) return device_.sm.tensor_memory / 2;
  return device_.sm.registers * (reads_shared() ? 0.625 : 0.5);
}

Count MatrixUnit::depth() const {
  if (shape_ == nullptr) return 8;
  return static_cast<Count>(as_double(shape_->k) *
                            std::clamp(device_.tensor.speedup(format_), 0.5, 4.0));
}

FlopsPerCycle MatrixUnit::rate() const {
  return shape_ != nullptr ? device_.math_rate(format_) * shape_->efficiency
                           : device_.sm.vector_rate;
}

bool MatrixUnit::fits(Count m, Count n) const {
  // An instruction that spans two SMs also comes in half its height, at half the rate.
  const Count edge = long_edge() / (shape_ != nullptr ? shape_->sms : 1);
  return (m % edge == 0 && n % short_edge() == 0) ||
         (design_.swaps && n % edge == 0 && m % short_edge() == 0);
}

Count MatrixUnit::padded_area(Count m, Count n) const {
  const Count as_given = round_up(m, long_edge()) * round_up(n, short_edge());
  return design_.swaps ? std::min(as_given, round_up(n, long_edge()) * round_up(m, short_edge()))
                       : as_given;
}

Bytes MatrixUnit::operand_traffic(const TileProduct& tile, Count warps) const {
  const Bytes left = tile.left * product(tile.m, tile.k);
  const Bytes right = tile.right * product(tile.n, tile.k);
  if (reads_shared()) {
    // Each instruction reads its own rows of one operand, and all of the other.
    const Count strips = ceil_div(tile.m, long_edge());
    const Bytes as_given = left + right * as_double(strips);
    // Teams that outnumber the strips divide the columns, and read the same rows.
    if (!design_.swaps)
      return as_given +
             left * as_double(ceil_div(warps / team(), strips) - (warps >= team() ? 1 : 0));
    const Bytes swapped = right + left * as_double(ceil_div(tile.n, long_edge()));
    if (tile.n % long_edge() != 0) return as_given;
    return tile.m % long_edge() != 0 ? swapped : std::min(as_given, swapped);
  }
  // Warps form a grid over the tile, and each reads its row of one operand and column of the other.
  Bytes least = left * as_double(warps) + right;
  for (Count rows = 2; rows <= warps; rows *= 2) {
    least = std::min(least, left * ratio(warps, rows) + right * as_double(rows));
  }
  return least;
}

gpu::Instruction MatrixUnit::multiply(const TileProduct& tile, Count warps) const {
  const Flops flops(product(2, padded_area(tile.m, tile.n), round_up(tile.k, depth())));
  const Bytes operands = operand_traffic(tile, warps);
  return shape_ != nullptr ? gpu::mma(flops, operands) : gpu::vector(flops, operands);
}

gpu::TileProgram MatrixUnit::program(std::string name) const {
  gpu::TileProgram program{.name = std::move(name),
                           .format = format_,
                           .bulk_copies = copies_in_bulk(),
                           .persistent = specialized_ && design_.persistent,
                           .keeps_neighbours_together = true};
  if (shape_ != nullptr) program.matrix_instruction = shape_ - device_.tensor.instructions.data();
  program.buffers.reserve(6);
  program.groups.reserve(4);
  return program;
}

void MatrixUnit::allocate(gpu::TileProgram& program, Bytes stage, Count stages, Bytes sums,
                          double working) const {
  const Sm& sm = device_.sm;
  // Without asynchronous copies, the stages that are still on their way wait in registers.
  const Count in_registers = sm.copy == CopyPath::registers ? stages - 1 : 0;
  program.shared_memory += stage * as_double(stages - in_registers);
  program.registers += stage * as_double(in_registers) +
                       fp32_size * working * product(program.warps(), sm.warp_size);
  (sums_in_tensor_memory() ? program.tensor_memory : program.registers) += sums;
  // Specialised kernels take the whole register file, and pass the loaders' share to the others.
  const Count most_blocks = design_.max_blocks > 0 ? design_.max_blocks : specialized_ ? 1 : 0;
  if (most_blocks > 0) program.registers = std::max(program.registers, sm.registers / most_blocks);
  known_.set_resources(program, sm);
}

}  // namespace rooftile::kernel
