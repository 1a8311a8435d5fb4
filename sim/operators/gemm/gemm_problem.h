#pragma once

#include <span>

#include "sim/kernel/matrix_unit.h"
#include "sim/operators/gemm/gemm.h"

namespace rooftile::kernel {

// The widest access that every operand's rows allow, as a share of a thread's widest. A library
// compiles each kernel for one such width.
double alignment_of(const Gemm& op);

// A GEMM as its main kernel sees it.
struct GemmProblem {
  Gemm op;
  const Target& target;
  const GemmKernels& library;
  MatrixUnit unit;
  // For a grouped GEMM, the rows of each of its `batch` products, the most first. `op.m` is then
  // the largest.
  std::span<const Count> group_rows;
  double result_share = 1;  // of the sums, that an epilogue which combines them writes

  GemmProblem(const Gemm& gemm, const Target& on, const GemmKernels& kernels);

  [[nodiscard]] double rows() const;
  [[nodiscard]] Count row_tiles(Count tile_m) const;
  // Two SMs share the tile of weights, each keeping half.
  [[nodiscard]] bool paired(const Tiling& tiling) const;
  // Whether it adds the tensor cores' fp8 sums to a second set, in fp32, after each 128 of its
  // depth.
  [[nodiscard]] bool promotes() const;
  // The registers or the tensor memory that a tile's sums take.
  [[nodiscard]] Bytes held_sums(Count tile_m, Count tile_n) const;
  [[nodiscard]] TileProduct step_of(const Tiling& tiling) const;
  [[nodiscard]] Bytes stage_bytes(const Tiling& tiling) const;
  // Of a stage's size, in shared memory or on their way through registers.
  [[nodiscard]] Count buffers(const Tiling& tiling) const;
  // In each step; 0 unless the threads copy asynchronously.
  [[nodiscard]] double copies_per_thread(const Tiling& tiling) const;
  // The share of their usual width that the threads' copies have. Kernels for 32-bit values read
  // them one by one in any case, and lose nothing more to odd rows.
  [[nodiscard]] double copy_width() const;
  // That a thread would like beside its sums.
  [[nodiscard]] double working_registers(const Tiling& tiling) const;
  // Vector work beside the multiplication: widening narrow operands, and applying block scales.
  [[nodiscard]] Flops conversion_flops(const Tiling& tiling) const;

 private:
  Bytes input_value_;
  Bytes weight_value_;
  Flops per_weight_;
  Flops per_product_;
};

}  // namespace rooftile::kernel
