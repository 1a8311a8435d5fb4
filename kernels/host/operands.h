#pragma once

#include <cstdint>
#include <vector>

#include "kernels/host/gpu.h"
#include "kernels/host/problem.h"

namespace rooftile::measure {

/// A problem's arrays on the GPU.
struct Operands {
  Memory memory;
  std::vector<const void*> inputs;
  Bf16* result = nullptr;
  void* scratch = nullptr;

  [[nodiscard]] const Bf16* input(std::size_t index) const {
    return static_cast<const Bf16*>(inputs.at(index));
  }
};

std::int64_t operand_bytes(const Problem& problem);

/// The problem's arrays, laid out from `first` on. It touches none of them.
Operands place_operands(const Problem& problem, std::byte* first);

std::vector<DeviceArray> arrays_of(const Problem& problem, const Operands& operands);

/// Copies of the problem that share no byte, with inputs filled and all else poisoned.
std::vector<Operands> make_operands(Gpu& gpu, const Problem& problem, int copies);

/// The first and last elements of a result, where edge tiles go wrong, and others at random.
std::vector<Spot> sample_spots(const Problem& problem);

/// Judges results. The answers at the spots are worked out once.
class Checker {
 public:
  explicit Checker(const Problem& problem) : Checker(problem, sample_spots(problem)) {}
  Checker(const Problem& problem, std::vector<Spot> spots);

  /// Throws WrongResult unless every element is finite, and so was written, and each spot's
  /// error is within the problem's tolerance of its norm.
  void check(Gpu& gpu, const Bf16* result) const;

 private:
  std::int64_t rows_;
  int cols_;
  double tolerance_;
  std::vector<Spot> spots_;
  std::vector<std::vector<double>> answers_;
};

}  // namespace rooftile::measure
