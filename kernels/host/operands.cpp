#include "kernels/host/operands.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>

#include "kernels/host/errors.h"
#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

std::int64_t aligned(std::int64_t bytes) { return ceil_div(bytes, kib) * kib; }

std::int64_t result_bytes(const Problem& problem) {
  return aligned(2 * problem.rows * problem.cols);
}

double relative_error(const std::vector<Bf16>& found, const std::vector<double>& answer) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < answer.size(); ++i) {
    error += std::pow(to_float(found[i]) - answer[i], 2);
    norm += std::pow(answer[i], 2);
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

}  // namespace

std::int64_t operand_bytes(const Problem& problem) {
  std::int64_t bytes = result_bytes(problem) + aligned(problem.scratch_bytes);
  for (const RandomTensor& input : problem.inputs) {
    bytes += aligned(input.bytes());
  }
  return bytes;
}

Operands place_operands(const Problem& problem, std::byte* first) {
  Operands operands;
  for (const RandomTensor& input : problem.inputs) {
    operands.inputs.push_back(first);
    first += aligned(input.bytes());
  }
  operands.result = reinterpret_cast<Bf16*>(first);
  operands.scratch = first + result_bytes(problem);
  return operands;
}

std::vector<DeviceArray> arrays_of(const Problem& problem, const Operands& operands) {
  std::vector<DeviceArray> arrays;
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const RandomTensor& input = problem.inputs[i];
    arrays.push_back({"input " + std::to_string(i), operands.inputs[i], input.bytes(),
                      static_cast<int>(input.bytes() / input.elements)});
  }
  arrays.push_back({"result", operands.result, 2 * problem.rows * problem.cols, sizeof(Bf16)});
  if (problem.scratch_bytes > 0) {
    arrays.push_back({"scratch", operands.scratch, problem.scratch_bytes, sizeof(float)});
  }
  return arrays;
}

std::vector<Operands> make_operands(Gpu& gpu, const Problem& problem, int copies) {
  const Memory memory = gpu.allocate(copies * operand_bytes(problem));
  std::vector<Operands> sets;
  for (int copy = 0; copy < copies; ++copy) {
    Operands& set =
        sets.emplace_back(place_operands(problem, memory.get() + (copy * operand_bytes(problem))));
    set.memory = memory;
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
      gpu.fill(const_cast<void*>(set.inputs[i]), problem.inputs[i]);
    }
    gpu.poison(set.result, result_bytes(problem) + aligned(problem.scratch_bytes));
  }
  return sets;
}

std::vector<Spot> sample_spots(const Problem& problem) {
  constexpr int random_spots = 22;
  const int count = std::min(problem.cols, 32);
  std::vector<Spot> spots{{.row = 0, .col = 0, .count = count},
                          {.row = problem.rows - 1, .col = problem.cols - count, .count = count}};
  const auto below = [](std::int64_t limit, std::uint64_t bits) {
    return static_cast<std::int64_t>(bits % static_cast<std::uint64_t>(limit));
  };
  for (int i = 0; i < random_spots; ++i) {
    spots.push_back({.row = below(problem.rows, random_bits(101, i)),
                     .col = static_cast<int>(below(problem.cols - count + 1, random_bits(102, i))),
                     .count = count});
  }
  return spots;
}

Checker::Checker(const Problem& problem, std::vector<Spot> spots)
    : rows_(problem.rows),
      cols_(problem.cols),
      tolerance_(problem.tolerance),
      spots_(std::move(spots)) {
  answers_.reserve(spots_.size());
  for (const Spot& spot : spots_) {
    answers_.push_back(problem.expected(spot));
  }
}

void Checker::check(Gpu& gpu, const Bf16* result) const {
  if (const std::int64_t bad = gpu.count_not_finite(result, rows_ * cols_); bad != 0) {
    throw WrongResult(std::to_string(bad) + " of " + std::to_string(rows_ * cols_) +
                      " results are unwritten or not finite");
  }
  for (std::size_t i = 0; i < spots_.size(); ++i) {
    const Spot& spot = spots_[i];
    std::vector<Bf16> found(answers_[i].size());
    gpu.download(found.data(), result + (spot.row * cols_) + spot.col,
                 std::int64_t{2} * spot.count);
    if (const double error = relative_error(found, answers_[i]); error > tolerance_) {
      throw WrongResult("row " + std::to_string(spot.row) + " from column " +
                        std::to_string(spot.col) + " is off by " + decimal(100 * error) + "%");
    }
  }
}

}  // namespace rooftile::measure
