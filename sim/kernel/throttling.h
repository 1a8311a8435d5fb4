#pragma once

#include <algorithm>

#include "arch/device.h"

namespace rooftile {

// What the power limit changes, against the same work at the top clock.
struct Throttling {
  Seconds lost;
  Joules saved;

  void add(const Throttling& other, double repeats = 1) {
    lost += other.lost * repeats;
    saved += other.saved * repeats;
  }

  // A kernel may pass the limit where its neighbours stay below, if they alternate faster than the
  // controller reacts. This is the share of the throttling that goes in a stretch of work that
  // repeats after `period`, and takes `time` and `energy` when each kernel keeps to the limit.
  [[nodiscard]] double relief(Seconds time, Joules energy, Seconds period,
                              const Power& power) const {
    const Joules needed = saved + power.limit * lost;
    if (needed <= Joules(0)) return 0;
    return std::clamp((power.limit * time - energy) / needed, 0.0, 1.0) /
           (1 + period / power.burst_duration);
  }
};

}  // namespace rooftile
