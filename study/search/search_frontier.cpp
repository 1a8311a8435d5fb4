// The Pareto frontier of tokens per second per GPU against tokens per second per user.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "study/search/replica_shapes.h"

namespace rooftile {
namespace {

constexpr std::size_t usual_points = 8;
constexpr int concurrency_bits = 2;

struct FrontierPoint {
  schema::Scenario scenario;
  double throughput = 0;
  double speed = 0;
};

// Tokens per second per user. A one-token request has no TPOT, so its TTFT is used.
double speed_of(const schema::Result& result) {
  return result.has_user_tokens_per_s() ? result.user_tokens_per_s() : 1000 / result.ttft_ms();
}

bool keeps_limits(const schema::Result& result) {
  const schema::Scenario& scenario = result.scenario();
  return result.fits() &&
         (!scenario.has_max_ttft_ms() || result.ttft_ms() <= scenario.max_ttft_ms()) &&
         (!scenario.has_max_tpot_ms() || result.tpot_ms() <= scenario.max_tpot_ms());
}

// Refuses a request that is longer than the model's context, which no layout can fix.
void require_within_context(const schema::Result& result) {
  if (std::ranges::count(result.obstacles(), "context") == 0) return;
  const schema::Scenario& scenario = result.scenario();
  throw InputError(
      "--input-tokens",
      fmt::format("a request of {} tokens is longer than the model's context, so every "
                  "layout would reject it; --max-context states a longer one",
                  scenario.input_tokens() + scenario.output_tokens()));
}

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

// Raises the load until the memory or a limit stops it. `timed` counts the runs.
std::vector<FrontierPoint> concurrency_curve(const SearchRun& run, const ReplicaShape& shape,
                                             Count& timed) {
  const schema::Scenario& given = run.given;
  const Count replicas =
      given.has_gpus() ? given.gpus() / shape.gpus : std::max<Count>(1, given.replicas());
  schema::Scenario scenario = shape.scenario;
  scenario.set_gpus(shape.gpus * replicas);
  const Count copies = replicas * std::max<Count>(1, scenario.attention_dp());
  std::vector<FrontierPoint> points;
  const auto try_load = [&](Count each) -> std::optional<Count> {
    scenario.set_concurrency(given.has_concurrency() ? given.concurrency() : each * copies);
    const schema::Result result = run.estimate(scenario);
    if (!keeps_limits(result)) return std::nullopt;
    ++timed;
    points.push_back({scenario, result.output_tokens_per_s_per_gpu(), speed_of(result)});
    return std::min(result.max_concurrency() / copies,
                    given.has_max_running() ? ceil_div(given.max_running() * replicas, copies)
                                            : run.machine().stack.serving.max_sequences);
  };
  Count kept = 0;
  Count failed = 1;
  while (const std::optional<Count> most = try_load(failed)) {
    if (given.has_concurrency() || failed >= *most) return points;
    kept = std::exchange(failed, std::min(*most, next_round_number(failed, concurrency_bits)));
  }
  // Bisects between the last concurrency that kept the limits and the first that broke one.
  while (failed - kept > std::max<Count>(1, kept / 64)) {
    const Count middle = (kept + failed) / 2;
    (try_load(middle) ? kept : failed) = middle;
  }
  return points;
}

// Drops the point whose neighbours are nearest to each other, until `kept` are left.
void thin_out(std::vector<FrontierPoint>& points, std::size_t kept) {
  while (points.size() > kept) {
    std::size_t dropped = points.size() - 1;
    double narrowest = std::numeric_limits<double>::infinity();
    for (std::size_t at = 1; at + 1 < points.size(); ++at) {
      const FrontierPoint& a = points[at - 1];
      const FrontierPoint& b = points[at + 1];
      const double gap = std::log(b.speed / a.speed) + std::log(a.throughput / b.throughput) / 4;
      if (gap < narrowest) std::tie(narrowest, dropped) = std::pair(gap, at);
    }
    points.erase(points.begin() + dropped);
  }
}

}  // namespace

void search_frontier(const SearchRun& run) {
  const auto alone = [](schema::Scenario& scenario) {
    scenario.clear_requests();
    scenario.set_concurrency(1);
    if (scenario.has_mode() && scenario.mode() != "static") scenario.set_requests(1);
  };
  const auto is_served = [](const schema::Result& result) {
    require_within_context(result);
    return keeps_limits(result);
  };
  const std::vector<ReplicaShape> shapes = replica_shapes(run, alone, is_served);
  std::vector<std::vector<FrontierPoint>> curves(shapes.size());
  std::vector<Count> timed(shapes.size());
  for_each_index(shapes.size(), run.parallelism, [&](std::size_t index) {
    curves[index] = concurrency_curve(run, shapes[index], timed[index]);
  });
  std::vector<FrontierPoint> points;
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    points.insert(points.end(), curves[index].begin(), curves[index].end());
    run.result.set_evaluated(run.result.evaluated() + timed[index]);
  }
  keep_frontier(points, std::mem_fn(&FrontierPoint::throughput),
                std::mem_fn(&FrontierPoint::speed));

  // A finalist that the cycle engine finds past a limit gives way to its neighbours.
  std::vector<schema::Result> best;
  while (!points.empty()) {
    std::vector<FrontierPoint> chosen = points;
    thin_out(chosen, run.top(usual_points));
    std::vector<schema::Scenario> finalists;
    finalists.reserve(chosen.size());
    for (const FrontierPoint& point : chosen) finalists.push_back(point.scenario);
    best = run.confirm(finalists);
    const auto late = std::ranges::find_if_not(best, keeps_limits);
    if (late == best.end()) break;
    const double speed = chosen[late - best.begin()].speed;
    std::erase_if(points, [&](const FrontierPoint& point) { return point.speed == speed; });
    best.clear();
  }
  keep_frontier(best, std::mem_fn(&schema::Result::output_tokens_per_s_per_gpu), speed_of);
  run.result.mutable_best()->Add(best.begin(), best.end());
  if (best.empty() && !shapes.empty())
    run.result.add_advice("no layout fits this load within the limits; lower --concurrency");
}

}  // namespace rooftile
