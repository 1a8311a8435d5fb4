#include "sim/serving/router.h"

#include <algorithm>

namespace rooftile {
namespace {

// The router compares the loads of no more replicas than this, and takes them in turn.
constexpr std::size_t most_compared = 64;

// vLLM's router counts a waiting request as this many running ones. With equal weights, a replica
// on which many requests end together gets as many new ones at once, and that wave grows each time.
constexpr Count waiting_weight = 4;

// A cached prefix draws a request to a replica unless that passes the least load by both margins.
constexpr Count tolerated_load = 32;
constexpr double tolerated_ratio = 1.5;

Count load_of(const Replica& replica) {
  return waiting_weight * replica.waiting() + replica.running();
}

}  // namespace

std::size_t Router::least_loaded(std::size_t from) const {
  std::size_t chosen = from;
  for (std::size_t step = 1; step < std::min(count_, most_compared); ++step) {
    const std::size_t other = (from + step) % count_;
    if (load_of(at(other)) < load_of(at(chosen))) chosen = other;
  }
  return chosen;
}

std::size_t Router::best_cached(const Request& request, std::size_t idlest) const {
  const Count least = load_of(at(idlest));
  const double most =
      std::max(as_double(least + tolerated_load), tolerated_ratio * as_double(least));
  std::size_t chosen = idlest;
  Count longest = at(idlest).cached_blocks(request);
  for (std::size_t other = 0; other < count_; ++other) {
    const Count load = load_of(at(other));
    if (other == idlest || as_double(load) > most) continue;
    const Count blocks = at(other).cached_blocks(request);
    if (std::pair(blocks, -load) <= std::pair(longest, -load_of(at(chosen)))) continue;
    chosen = other;
    longest = blocks;
  }
  return chosen;
}

std::size_t Router::choose(const Request& request) {
  std::size_t chosen = turn_++ % count_;
  if (kind_ != RouterKind::round_robin) chosen = least_loaded(chosen);
  if (kind_ == RouterKind::kv_aware && request.blocks > 0) chosen = best_cached(request, chosen);
  return first_ + chosen;
}

}  // namespace rooftile
