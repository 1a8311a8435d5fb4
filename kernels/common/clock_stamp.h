// The SM clock over a stretch of a run, from each SM's cycle counter and the GPU's timer.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rooftile::measure {

/// Zeros where the stamping kernel had no block on the SM.
struct alignas(16) SmStamp {
  std::int64_t cycles = 0;
  std::int64_t time_ns = 0;
};

/// By SM, since their counters do not agree with each other.
constexpr unsigned stamped_sms = 256;
using ClockStamp = std::array<SmStamp, stamped_sms>;

/// Cycles over time, from stamps 0 to 1, 2 to 3 and so on, on the slowest SM. Each cluster of SMs
/// has its own clock, and those that a small launch leaves idle run faster.
inline std::optional<double> stamped_clock_mhz(std::span<const ClockStamp> stamps) {
  std::vector<double> clocks;
  for (std::size_t sm = 0; sm < stamped_sms; ++sm) {
    SmStamp sum;
    for (std::size_t i = 0; i + 1 < stamps.size(); i += 2) {
      const SmStamp& start = stamps[i][sm];
      const SmStamp& end = stamps[i + 1][sm];
      if (start.time_ns != 0 && end.time_ns > start.time_ns && end.cycles > start.cycles) {
        sum = {sum.cycles + end.cycles - start.cycles, sum.time_ns + end.time_ns - start.time_ns};
      }
    }
    if (sum.time_ns > 0) {
      clocks.push_back(1000 * static_cast<double>(sum.cycles) / static_cast<double>(sum.time_ns));
    }
  }
  if (clocks.empty()) {
    return std::nullopt;
  }
  return std::round(*std::min_element(clocks.begin(), clocks.end()));
}

}  // namespace rooftile::measure
