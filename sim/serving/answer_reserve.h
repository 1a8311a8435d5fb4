#pragma once

#include <algorithm>

#include "base/core/units.h"

namespace rooftile {

// SGLang's guess of the share of their remaining answers that the running requests will still need
// room for. It falls with each pass, and a preemption sets it to the share that they have
// generated.
class AnswerReserve {
 public:
  static constexpr double longest_answer = 4096;  // that it counts, in tokens

  [[nodiscard]] double share_at(Count pass) const {
    return std::max(least, share_ - (first - least) * ratio(pass - since_, falling_passes));
  }
  void restart(Count pass) { *this = {first, pass}; }
  // The tokens are sums over the `sequences` that go on.
  void correct(Count pass, double generated, double answers, Count sequences) {
    *this = {std::min(1.0, (generated + product(safe_passes, sequences)) / (answers + 1)), pass};
  }

  AnswerReserve() = default;

 private:
  static constexpr double first = 0.7;
  static constexpr double least = 0.098;
  static constexpr Count falling_passes = 600;
  static constexpr Count safe_passes = 20;

  AnswerReserve(double share, Count since) : share_(share), since_(since) {}

  double share_ = first;
  Count since_ = 0;
};

}  // namespace rooftile
