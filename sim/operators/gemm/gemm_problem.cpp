#include "sim/operators/gemm/gemm_problem.h"

#include <cmath>
#include <numeric>

namespace rooftile::kernel {
namespace {

// Without the block scales, which are too few to count inside an SM. Six-bit values are padded to a
// byte on their way into it, as Blackwell's copy engine does.
Bytes packed_size(DType dtype) { return Bytes(std::round(2 * size_of(dtype).value()) / 2); }

MatrixUnit unit_for(const Gemm& op, const Target& target, const GemmKernels& library) {
  std::string_view instruction = library.instruction;
  const bool aligned = alignment_of(op) == 1;
  // Copy engines need aligned rows, and a newer instruction needs a whole team and its rows.
  // Otherwise a library falls back on an older generation's kernels.
  const std::vector<MatrixInstruction>& known = target.device.tensor.instructions;
  const Tiling& wanted = target.wanted;
  const bool too_small =
      !known.empty() &&
      ((wanted.warps > 0 && wanted.warps < known[0].warps) ||
       (wanted.m > 0 && !library.swaps_operands && wanted.m * known[0].sms < known[0].m));
  for (const MatrixInstruction& older : known) {
    if ((!aligned || too_small) && !older.reads_shared) instruction = older.name;
  }
  return {target,
          math_format_of(op.precision, target.device),
          {.instruction = instruction,
           .specialized = library.specialized,
           .swaps = library.swaps_operands,
           .max_cluster = library.max_cluster,
           .max_blocks = library.max_blocks}};
}

}  // namespace

double alignment_of(const Gemm& op) {
  const auto of = [](Count row, DType dtype) {
    constexpr Count widest_bits = 128;
    const auto bits = static_cast<Count>(packed_size(dtype).value() * 8);
    return ratio(std::gcd(row * bits, widest_bits), widest_bits);
  };
  const Precision& precision = op.precision;
  // A single row or column has no stride to misalign.
  return std::min(
      {op.m == 1 ? 1 : of(op.layout == Transposes::tn ? op.m : op.k, precision.activation),
       op.n == 1 ? 1 : of(op.layout == Transposes::nt ? op.k : op.n, precision.weight),
       op.m == 1 ? 1 : of(op.n, precision.result)});
}

GemmProblem::GemmProblem(const Gemm& gemm, const Target& on, const GemmKernels& kernels)
    : op(gemm),
      target(on),
      library(kernels),
      unit(unit_for(gemm, on, kernels)),
      input_value_(packed_size(gemm.precision.activation)),
      weight_value_(packed_size(gemm.precision.weight) * (gemm.sparse ? 0.5 : 1)) {
  constexpr double scale_block = 128;
  const MathFormat format = math_format_of(op.precision, on.device);
  // An older instruction that a device keeps beside its own has no fp8, and the compiler widens.
  const bool emulated =
      format == MathFormat::fp8 && unit.name() != on.device.tensor.instructions.front().name;
  if (emulated || is_widened(op.precision.weight, format)) {
    per_weight_ = library.widen;
  } else if (op.precision.weight == DType::fp8_block) {
    per_product_ = library.rescale / scale_block;
  } else if (promotes()) {
    per_product_ = Flops(2) / scale_block;  // one addition
  }
}

bool GemmProblem::promotes() const {
  return op.promotes_sums && op.precision.weight == DType::fp8 && library.promotes_fp8;
}

Bytes GemmProblem::held_sums(Count tile_m, Count tile_n) const {
  return fp32_size * product(tile_m, tile_n, promotes() ? 2 : 1);
}

double GemmProblem::rows() const {
  if (group_rows.empty()) return product(op.batch, op.m);
  return as_double(std::accumulate(group_rows.begin(), group_rows.end(), Count{0}));
}

Count GemmProblem::row_tiles(Count tile_m) const {
  if (group_rows.empty()) return op.batch * ceil_div(op.m, tile_m);
  Count tiles = op.batch;
  for (const Count group : group_rows) {
    if (group <= tile_m) break;
    tiles += (group - 1) / tile_m;
  }
  return tiles;
}

bool GemmProblem::paired(const Tiling& tiling) const {
  return unit.pairs() && target.wanted.known.cluster != 1 && tiling.m == unit.long_edge() &&
         op.m > tiling.m && (group_rows.empty() || group_rows[group_rows.size() / 2] > tiling.m);
}

TileProduct GemmProblem::step_of(const Tiling& tiling) const {
  return {tiling.m, tiling.n, tiling.k, input_value_, weight_value_ / (paired(tiling) ? 2 : 1)};
}

Bytes GemmProblem::stage_bytes(const Tiling& tiling) const {
  const TileProduct step = step_of(tiling);
  return (step.left * tiling.m + step.right * tiling.n) * tiling.k;
}

Count GemmProblem::buffers(const Tiling& tiling) const {
  const bool one_fewer =
      library.fragments_are_a_stage && !unit.reads_shared() && unit.copies_by_thread();
  // A loop of one step is no loop, and a compiler that knows so gives it no pipeline.
  if (op.k <= tiling.k && !unit.specialized()) return 1;
  return std::max<Count>(1, tiling.stages - (one_fewer ? 1 : 0));
}

double GemmProblem::copies_per_thread(const Tiling& tiling) const {
  constexpr Bytes widest_copy{16};
  return unit.copies_by_thread() ? std::ceil(stage_bytes(tiling) / widest_copy /
                                             product(tiling.warps, target.device.sm.warp_size))
                                 : 0;
}

// Packed weights are laid out anew when they are loaded, so their rows narrow no copy.
double GemmProblem::copy_width() const {
  const bool is_packed = size_of(op.precision.weight) < Bytes(1);
  return unit.copies_by_thread() && input_value_ < fp32_size && !is_packed ? alignment_of(op) : 1;
}

// Counted in what Triton 3.0 and ptxas make of 23 tilings for sm_80 and sm_90: about 24 registers
// for counters, 3 for each copy's addresses, and the fragments of two instructions' depth.
double GemmProblem::working_registers(const Tiling& tiling) const {
  if (!unit.copies_by_thread()) return 48;
  TileProduct held = step_of(tiling);
  held.k = std::min(tiling.k, 2 * unit.depth());
  const Bytes fragments = unit.reads_shared() ? Bytes(0) : unit.operand_traffic(held, tiling.warps);
  return 24 + 3 * copies_per_thread(tiling) +
         fragments / fp32_size / product(tiling.warps, target.device.sm.warp_size);
}

Flops GemmProblem::conversion_flops(const Tiling& tiling) const {
  return (per_weight_ + per_product_ * tiling.m) * product(tiling.n, tiling.k);
}

}  // namespace rooftile::kernel
