#pragma once

#include "sim/kernel/lowering.h"

namespace rooftile::kernel {

// The operands of one tile product.
struct TileProduct {
  Count m = 0;
  Count n = 0;
  Count k = 0;
  Bytes left;   // per value of the m x k operand in shared memory; 0 if it is in registers
  Bytes right;  // likewise, of the k x n one
};

// How a library builds a kernel, where nothing is known of the compiled one.
struct KernelDesign {
  std::string_view instruction;
  bool specialized = true;
  bool swaps = true;  // the n x k operand can take the instruction's long side
  // These three say what a specialised kernel does.
  bool overlapped = true;
  bool persistent = true;
  bool bulk_copies = true;
  Count max_cluster = 16;
  Count max_blocks = 0;
};

// How a kernel multiplies: with one of the device's matrix instructions, or on the vector pipe.
class MatrixUnit {
 public:
  // Takes the instruction that the target wants, or else the design's if the device has it, or else
  // the device's first; but the vector pipe where the format has no matrix hardware.
  MatrixUnit(const Target& target, MathFormat format, const KernelDesign& design);

  [[nodiscard]] std::string name() const { return shape_ != nullptr ? shape_->name : "vector"; }
  // Tiles are multiples of these. Either operand can take either side.
  [[nodiscard]] Count long_edge() const { return shape_ != nullptr ? shape_->m : 8; }
  [[nodiscard]] Count short_edge() const { return shape_ != nullptr ? shape_->n : 8; }
  [[nodiscard]] Count depth() const;
  [[nodiscard]] Count team() const { return shape_ != nullptr ? shape_->warps : 1; }

  [[nodiscard]] bool reads_shared() const { return shape_ != nullptr && shape_->reads_shared; }
  // Loading and computing have their own warps.
  [[nodiscard]] bool specialized() const { return specialized_; }
  // Products run asynchronously, and each team of warps has rows of its own.
  [[nodiscard]] bool overlaps() const { return specialized_ && design_.overlapped; }
  // Blocks that share one read of an operand, unless the problem has too few.
  [[nodiscard]] Count cluster() const;
  [[nodiscard]] bool sums_in_tensor_memory() const {
    return reads_shared() && device_.sm.tensor_memory > Bytes(0);
  }
  // Two SMs can run it as one.
  [[nodiscard]] bool pairs() const {
    return specialized_ && shape_->sms > 1 && design_.max_cluster > 1;
  }
  // The most that a block's sums may take, with room left for what else it keeps there.
  [[nodiscard]] Bytes room_for_sums() const;
  [[nodiscard]] FlopsPerCycle rate() const;
  [[nodiscard]] bool fits(Count m, Count n) const;
  [[nodiscard]] Count padded_area(Count m, Count n) const;

  // Threads copy the tiles to shared memory, 16 bytes at a time, without waiting for them.
  [[nodiscard]] bool copies_by_thread() const {
    return device_.sm.copy != CopyPath::registers && !copies_in_bulk();
  }

  [[nodiscard]] Bytes operand_traffic(const TileProduct& tile, Count warps) const;
  [[nodiscard]] gpu::Instruction multiply(const TileProduct& tile, Count warps) const;
  // An empty program that multiplies this way.
  [[nodiscard]] gpu::TileProgram program(std::string name) const;

  // Adds what a block needs for its `sums`, and to keep `stages` steps of `stage` bytes coming.
  // `working` is each thread's registers for addresses, counters and fragments.
  void allocate(gpu::TileProgram& program, Bytes stage, Count stages, Bytes sums,
                double working = 48) const;

 private:
  [[nodiscard]] bool copies_in_bulk() const { return specialized_ && design_.bulk_copies; }

  const Device& device_;
  const KnownKernel& known_;
  MathFormat format_;
  KernelDesign design_;
  const MatrixInstruction* shape_ = nullptr;
  bool specialized_;
};

}  // namespace rooftile::kernel
