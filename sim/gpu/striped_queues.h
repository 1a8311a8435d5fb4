#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "sim/gpu/times.h"

namespace rooftile::gpu {

// The first-come, first-served queues of a cache's slices or a memory's channels, over which
// consecutive stripes of a transfer are spread.
class StripedQueues {
 public:
  StripedQueues(Count queues, Bytes stripe, BytesPerCycle total_rate)
      : own_(queues), stripe_(stripe), cost_(1 / total_rate), wide_(as_double(queues) / 4) {}

  // When the last stripe has been served. `hash` picks the first queue. Each of a strided tile's
  // `rows` is in a stripe of its own, however little of it the row fills.
  Cycles serve(Cycles now, Bytes bytes, std::uint32_t hash, double rows = 1) {
    const std::size_t count = own_.size();
    const double stripes = std::max(bytes / stripe_, rows);
    // A tile's rows lie far apart, so one of this size reaches every queue.
    if (stripes >= wide_) return occupy_all(now, time_for(bytes));
    const auto span = static_cast<std::size_t>(stripes + 0.999);
    const Cycles service = time_for(bytes) * ratio(count, span);
    const Cycles earliest = later(floor_, now) - shift_;
    Cycles done = earliest;
    std::size_t queue = (std::uint64_t{hash} * count) >> 32;
    for (std::size_t i = 0; i < span; ++i) {
      own_[queue] = later(own_[queue], earliest) + service;
      done = later(done, own_[queue]);
      queue = queue + 1 == count ? 0 : queue + 1;
    }
    latest_ = later(latest_, done + shift_);
    return done + shift_;
  }

  Cycles occupy_all(Cycles now, Cycles service) {
    floor_ = later(floor_, now) + service;
    shift_ += service;
    latest_ = later(latest_, now) + service;
    return latest_;
  }

  [[nodiscard]] Cycles time_for(Bytes bytes) const { return bytes * cost_; }
  [[nodiscard]] Cycles all_free() const { return latest_; }

 private:
  // Queue i is free at max(floor_, own_[i] + shift_), so serving all of them takes constant time.
  std::vector<Cycles> own_;
  Cycles floor_;
  Cycles shift_;
  Cycles latest_;
  Bytes stripe_;
  CyclesPerByte cost_;
  double wide_;
};

}  // namespace rooftile::gpu
