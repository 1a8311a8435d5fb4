#pragma once

#include "sim/serving/replica.h"

namespace rooftile {

// With `by_client`, each client keeps to one replica, which gets its share of the requests.
enum class RouterKind { least_loaded, round_robin, kv_aware, by_client };

// Deals requests to the replicas of one pool.
class Router {
 public:
  // The pool's replicas are `count` of `replicas`, from `first` on.
  Router(RouterKind kind, const std::deque<Replica>& replicas, std::size_t first, std::size_t count)
      : kind_(kind), replicas_(replicas), first_(first), count_(count) {}

  // Returns an index into `replicas`.
  std::size_t choose(const Request& request);

 private:
  [[nodiscard]] const Replica& at(std::size_t place) const { return replicas_[first_ + place]; }
  [[nodiscard]] std::size_t least_loaded(std::size_t from) const;
  [[nodiscard]] std::size_t best_cached(const Request& request, std::size_t idlest) const;

  RouterKind kind_;
  const std::deque<Replica>& replicas_;
  std::size_t first_;
  std::size_t count_;
  std::size_t turn_ = 0;
};

}  // namespace rooftile
