#pragma once

#include <algorithm>
#include <vector>

#include "study/search/replica_shapes.h"

// What the parts of `search infer` share.
namespace rooftile {

struct FrontierPoint {
  schema::Scenario scenario;
  double throughput = 0;  // tokens a second for each GPU
  double speed = 0;       // and for each user
};

// Keeps the Pareto-optimal points, the highest throughput first.
template <class Point, class Throughput, class Speed>
void keep_frontier(std::vector<Point>& points, Throughput throughput, Speed speed) {
  std::ranges::stable_sort(points, [&](const Point& a, const Point& b) {
    return std::pair(throughput(a), speed(a)) > std::pair(throughput(b), speed(b));
  });
  std::vector<Point> frontier;
  for (const Point& point : points) {
    if (frontier.empty() || speed(point) > speed(frontier.back())) frontier.push_back(point);
  }
  points = std::move(frontier);
}

inline void keep_frontier(std::vector<FrontierPoint>& points) {
  keep_frontier(points, std::mem_fn(&FrontierPoint::throughput),
                std::mem_fn(&FrontierPoint::speed));
}

// The replicas of a shape that a search's one pool has.
inline Count replicas_of(const schema::Scenario& given, const ReplicaShape& shape) {
  return given.has_replicas() ? given.replicas() : std::max<Count>(1, given.gpus() / shape.gpus);
}

// The frontiers of a closed load by its closed form: that of one pool, and that of two, as far as
// the search asks for them. They hold points within about a tenth of the limits.
std::vector<std::vector<FrontierPoint>> screen_closed_load(const SearchRun& run,
                                                           const std::vector<ReplicaShape>& shapes);

}  // namespace rooftile
