// The Pareto frontier of tokens per second per GPU against tokens per second per user.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "scenario/serving/pools.h"
#include "study/search/frontier.h"

namespace rooftile {
namespace {

constexpr std::size_t usual_points = 8;
constexpr int concurrency_bits = 2;

// So many of the closed form's points are simulated for each one that is listed.
constexpr std::size_t simulated_for_each = 2;
// And of so many deployments near a limit, the most clients that keep it are found.
constexpr std::size_t refined_deployments = 3;

// Tokens per second per user. A one-token request has no TPOT, so its TTFT is used.
double speed_of(const schema::Result& result) {
  return result.has_user_tokens_per_s() ? result.user_tokens_per_s() : 1000 / result.ttft_ms();
}

// A mean time over its limit; 0 without a limit.
double ttft_excess(const schema::Result& result) {
  return result.scenario().has_max_ttft_ms() ? result.ttft_ms() / result.scenario().max_ttft_ms()
                                             : 0;
}

double tpot_excess(const schema::Result& result) {
  return result.scenario().has_max_tpot_ms() ? result.tpot_ms() / result.scenario().max_tpot_ms()
                                             : 0;
}

double excess_of(const schema::Result& result) {
  return std::max(ttft_excess(result), tpot_excess(result));
}

bool keeps_limits(const schema::Result& result) { return result.fits() && excess_of(result) <= 1; }

FrontierPoint point_of(const schema::Scenario& scenario, const schema::Result& result) {
  return {scenario, result.output_tokens_per_s_per_gpu(), speed_of(result)};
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

// Raises the load until the memory or a limit stops it. `timed` counts the runs.
std::vector<FrontierPoint> concurrency_curve(const SearchRun& run, const ReplicaShape& shape,
                                             Count& timed) {
  const schema::Scenario& given = run.given;
  const Count replicas = replicas_of(given, shape);
  schema::Scenario scenario = shape.scenario;
  scenario.set_gpus(shape.gpus * replicas);
  const Count copies = replicas * std::max<Count>(1, scenario.attention_dp());
  std::vector<FrontierPoint> points;
  const auto try_load = [&](Count each) -> std::optional<Count> {
    scenario.set_concurrency(given.has_concurrency() ? given.concurrency() : each * copies);
    const schema::Result result = run.estimate(scenario);
    if (!keeps_limits(result)) return std::nullopt;
    ++timed;
    points.push_back(point_of(scenario, result));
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

// Every shape at every load, for a batch or a queue.
std::vector<FrontierPoint> run_each(const SearchRun& run, const std::vector<ReplicaShape>& shapes) {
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
  return points;
}

// The most clients, below those of `scenario`, that keep the limits.
std::optional<FrontierPoint> within_limits(const SearchRun& run, schema::Scenario scenario) {
  std::optional<FrontierPoint> found;
  Count kept = 0;
  for (Count failed = scenario.concurrency(); failed - kept > std::max<Count>(1, kept / 32);) {
    scenario.set_concurrency((kept + failed) / 2);
    const schema::Result result = run.estimate(scenario);
    (keeps_limits(result) ? kept : failed) = scenario.concurrency();
    if (keeps_limits(result)) found = point_of(scenario, result);
  }
  return found;
}

// Simulates the points that the closed form favours.
std::vector<FrontierPoint> run_screened(const SearchRun& run,
                                        const std::vector<ReplicaShape>& shapes) {
  std::vector<FrontierPoint> points;
  for (std::vector<FrontierPoint>& screened : screen_closed_load(run, shapes)) {
    thin_out(screened, simulated_for_each * std::max(usual_points, run.top()));
    std::vector<schema::Result> results(screened.size());
    for_each_index(screened.size(), run.parallelism, [&](std::size_t index) {
      results[index] = run.estimate(screened[index].scenario);
    });
    std::vector<schema::Scenario> late;
    for (std::size_t index = 0; index < screened.size(); ++index) {
      if (keeps_limits(results[index])) {
        points.push_back(point_of(screened[index].scenario, results[index]));
      } else if (results[index].fits() && !run.given.has_concurrency()) {
        late.push_back(screened[index].scenario);
      }
    }
    // Those from along the whole range are tried, since a first token may be late at any of them.
    std::vector<std::optional<FrontierPoint>> refined(std::min(late.size(), refined_deployments));
    for_each_index(refined.size(), run.parallelism, [&](std::size_t index) {
      refined[index] = within_limits(run, late[index * late.size() / refined.size()]);
    });
    for (std::optional<FrontierPoint>& point : refined) {
      if (point) points.push_back(*std::move(point));
    }
  }
  return points;
}

std::vector<FrontierPoint> points_of(const SearchRun& run,
                                     const std::vector<ReplicaShape>& shapes) {
  std::vector<FrontierPoint> points =
      run.given.mode() == "closed" ? run_screened(run, shapes) : run_each(run, shapes);
  keep_frontier(points);
  return points;
}

// The lightest load that is allowed of each shape, and of those the one that passes the limits
// least.
void report_nearest_miss(const SearchRun& run, const std::vector<ReplicaShape>& shapes) {
  const schema::Scenario& given = run.given;
  std::vector<schema::Scenario> tried;
  for (const ReplicaShape& shape : shapes) {
    schema::Scenario scenario = shape.scenario;
    if (!given.has_concurrency()) scenario.set_concurrency(1);
    if (!is_disaggregated(given)) scenario.set_gpus(shape.gpus * replicas_of(given, shape));
    tried.push_back(scenario);
    if (!searches_drafts(run) || !may_draft(run, shape) || given.has_draft_model()) continue;
    scenario.set_draft_tokens(3);
    if (given.has_acceptance_rate()) scenario.set_acceptance_rate(given.acceptance_rate());
    tried.push_back(scenario);
  }
  std::vector<double> excess(tried.size(), std::numeric_limits<double>::infinity());
  for_each_index(tried.size(), run.parallelism, [&](std::size_t index) {
    const schema::Result result = run.estimate(tried[index]);
    if (result.fits() && result.scenario().gpus() <= run.most_gpus(result.scenario().gpus()))
      excess[index] = excess_of(result);
  });
  const auto nearest = std::ranges::min_element(excess);
  if (!std::isfinite(*nearest)) {
    return run.result.add_advice(
        "no layout fits this load on the GPUs allowed; lower --concurrency, or allow more");
  }
  const schema::Result miss = run.confirm(tried[nearest - excess.begin()]);
  if (keeps_limits(miss)) {
    *run.result.add_best() = miss;
    return;
  }
  const bool is_first = ttft_excess(miss) > tpot_excess(miss);
  run.result.add_advice(fmt::format("no layout keeps {} {:g}; the nearest takes {:.4g} ms: {}",
                                    is_first ? "--max-ttft-ms" : "--max-tpot-ms",
                                    is_first ? given.max_ttft_ms() : given.max_tpot_ms(),
                                    is_first ? miss.ttft_ms() : miss.tpot_ms(),
                                    miss.command_line()));
  *run.result.mutable_nearest_miss() = miss;
}

}  // namespace

void search_frontier(const SearchRun& run) {
  if (run.given.mode() != "closed" && (run.options.disaggregate() || is_disaggregated(run.given)))
    throw InputError("--mode", "two pools are searched under a closed load; leave it out");
  const auto alone = [](schema::Scenario& scenario) {
    clear_prefill_pool(scenario);
    scenario.clear_requests();
    scenario.set_concurrency(1);
    if (scenario.mode() != "static") scenario.set_requests(1);
  };
  const auto is_served = [](const schema::Result& result) {
    require_within_context(result);
    return true;
  };
  const std::vector<ReplicaShape> shapes = replica_shapes(run, alone, is_served);
  if (shapes.empty()) return;
  std::vector<FrontierPoint> points = points_of(run, shapes);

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
  if (best.empty()) report_nearest_miss(run, shapes);
}

}  // namespace rooftile
