// The fewest GPUs that serve a load within its limits.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenario/serving/request_report.h"
#include "study/search/replica_count.h"

namespace rooftile {
namespace {

constexpr Count usual_most_gpus = 4096;
constexpr Count probing_requests = 16;
// Layouts are sized in waves of a fixed size, so the answer does not depend on the thread count.
constexpr std::size_t wave_size = 4;
constexpr int most_retries = 6;
// Another setting of the scheduler, or a second pool, may raise a layout's capacity by so much.
constexpr double most_gain = 1.25;

// The fewest GPUs, and then the shortest latency.
bool is_cheaper(const schema::Result& a, const schema::Result& b) {
  return std::pair(a.scenario().gpus(), a.latency_ms()) <
         std::pair(b.scenario().gpus(), b.latency_ms());
}

// The replica counts of one layout under each scheduler setting tried, the given setting first.
class LayoutSizing {
 public:
  LayoutSizing(const SearchRun& run, const ReplicaShape& shape)
      : counts_{ReplicaCount(run, shape)} {}

  void estimate(const SearchRun& run, Count most_gpus) {
    if (as_double(fewest_gpus()) > most_gain * as_double(most_gpus)) return;
    const schema::Scenario& given = run.given;
    const ReplicaShape shape = counts_.front().shape();
    counts_.front().estimate(most_gpus);
    const auto try_also = [&](const ReplicaShape& other, bool two_pools) {
      const Count most = is_found() ? result().scenario().gpus() : most_gpus;
      counts_.emplace_back(run, other, two_pools).estimate(most);
      const std::optional<schema::Result>& found = counts_.back().result();
      if (found && (!is_found() || is_cheaper(*found, result()))) best_ = counts_.size() - 1;
    };
    // Smaller prefill chunks stall the decoding requests less, which lowers TPOT.
    for (const Count tokens : {2048, 512}) {
      const bool needs_no_help = is_found() && result().scenario().gpus() <= fewest_gpus();
      if (given.has_max_batched_tokens() || !given.has_max_tpot_ms() || needs_no_help) break;
      ReplicaShape other = shape;
      other.scenario.set_max_batched_tokens(tokens);
      try_also(other, false);
    }
    if (run.options.disaggregate() && !given.has_prefill_replicas()) try_also(shape, true);
  }

  [[nodiscard]] Count fewest_gpus() const { return counts_.front().fewest_gpus(); }
  [[nodiscard]] const std::vector<ReplicaCount>& counts() const { return counts_; }
  [[nodiscard]] ReplicaCount& best() { return counts_[best_]; }
  [[nodiscard]] bool is_found() const { return counts_[best_].result().has_value(); }
  [[nodiscard]] const schema::Result& result() const {
    const std::optional<schema::Result>& found = counts_[best_].result();
    return found ? *found : schema::Result::default_instance();
  }

 private:
  std::vector<ReplicaCount> counts_;
  std::size_t best_ = 0;
};

// Reruns a finalist at full fidelity. The cycle engine's times differ a little from the analytic
// ones, so replicas are added until it serves the load.
std::optional<schema::Result> confirm_sizing(const SearchRun& run, schema::Scenario scenario,
                                             Count most_gpus) {
  for (int retry = 0; retry <= most_retries; ++retry) {
    schema::Result result = run.confirm(scenario);
    if (result.scenario().gpus() > most_gpus) break;
    if (serves(result)) return result;
    if (run.given.has_replicas() || result.rejected_requests() > 0) break;
    const double shortfall = std::max(
        demand_of(result).value() / result.capacity_requests_per_s() - 1, 0.01 * (1 << retry));
    const auto more = [&](Count count) {
      return static_cast<Count>(std::ceil(product(count, shortfall)));
    };
    const Count added = more(scenario.replicas());
    scenario.set_replicas(scenario.replicas() + added);
    if (!scenario.has_prefill_replicas() || run.given.has_prefill_replicas()) continue;
    // Every other retry tries the other pool, as a run does not always show which one is short.
    const bool for_prompts = ttft_strain(result) > std::max(1.0, tpot_strain(result)) ||
                             (result.overloaded() && retry % 2 == 0);
    if (for_prompts)
      scenario.set_prefill_replicas(scenario.prefill_replicas() +
                                    more(scenario.prefill_replicas()));
  }
  return std::nullopt;
}

// The replica shapes that meet the latency limits for one request at a time.
std::vector<ReplicaShape> shapes_for_load(const SearchRun& run) {
  const auto light = [](schema::Scenario& scenario) {
    clear_prefill_pool(scenario);
    scenario.set_requests(probing_requests);
    scenario.set_request_rate(1e-5);
  };
  const auto is_quick_enough = [](const schema::Result& result) {
    const schema::Scenario& limits = result.scenario();
    return (!limits.has_max_ttft_ms() || result.ttft_p50_ms() <= limits.max_ttft_ms()) &&
           (!limits.has_max_tpot_ms() || result.tpot_p50_ms() <= limits.max_tpot_ms());
  };
  return replica_shapes(run, light, is_quick_enough);
}

// The candidate layouts, sorted by their lower bound on GPUs.
std::vector<LayoutSizing> layouts_of(const SearchRun& run) {
  const std::vector<ReplicaShape> shapes = shapes_for_load(run);
  std::vector<std::optional<LayoutSizing>> made(shapes.size());
  for_each_index(shapes.size(), run.parallelism,
                 [&](std::size_t index) { made[index].emplace(run, shapes[index]); });
  std::vector<LayoutSizing> layouts;
  for (std::optional<LayoutSizing>& layout : made) {
    if (layout) layouts.push_back(std::move(*layout));
  }
  std::ranges::stable_sort(layouts, {}, &LayoutSizing::fewest_gpus);
  return layouts;
}

// The layouts with the cheapest estimates. Those found so far cap the GPUs of each later wave.
std::vector<LayoutSizing*> finalists_of(const SearchRun& run, std::span<LayoutSizing> layouts,
                                        Count ceiling) {
  std::vector<LayoutSizing*> found;
  while (!layouts.empty()) {
    const std::span wave = layouts.first(std::min(wave_size, layouts.size()));
    layouts = layouts.subspan(wave.size());
    for_each_index(wave.size(), run.parallelism,
                   [&](std::size_t index) { wave[index].estimate(run, ceiling); });
    for (LayoutSizing& layout : wave) {
      if (layout.is_found()) found.push_back(&layout);
    }
    std::ranges::stable_sort(found, is_cheaper, &LayoutSizing::result);
    found.resize(std::min(found.size(), run.top()));
    if (found.size() == run.top()) ceiling = found.back()->result().scenario().gpus();
    if (!found.empty()) ceiling = std::min(ceiling, 2 * found.front()->result().scenario().gpus());
  }
  return found;
}

std::string why_none_serves(const std::vector<LayoutSizing>& layouts, Count most_gpus) {
  const schema::Result* roomiest = nullptr;
  Count fewest_gpus = 0;
  for (const LayoutSizing& layout : layouts) {
    const std::optional<schema::Result>& rejection = layout.counts().front().rejection();
    if (!rejection && fewest_gpus == 0) fewest_gpus = layout.fewest_gpus();
    if (rejection &&
        (roomiest == nullptr || rejection->max_request_tokens() > roomiest->max_request_tokens()))
      roomiest = &*rejection;
  }
  if (fewest_gpus > most_gpus) {
    return fmt::format("keeping up with the arrivals takes at least {} GPUs, and {} are allowed",
                       fewest_gpus, most_gpus);
  }
  if (fewest_gpus > 0 || roomiest == nullptr) {
    return fmt::format(
        "no deployment of up to {} GPUs keeps up with 99% of the requests within the limits; raise "
        "them, or allow more GPUs or replicas",
        most_gpus);
  }
  const bool is_context = roomiest->max_request_tokens() == roomiest->scenario().max_context();
  return fmt::format(
      "every deployment rejects requests: {} of {} are longer than the {} tokens that {}",
      roomiest->rejected_requests(), roomiest->rejected_requests() + roomiest->completed_requests(),
      roomiest->max_request_tokens(),
      is_context ? "the model's context holds; --max-context states a longer one"
                 : "the largest KV cache holds; try --kv-dtype fp8, or more GPUs in a replica");
}

}  // namespace

void search_deployment(const SearchRun& run) {
  const schema::Scenario& given = run.given;
  if (!given.has_request_rate() && !given.has_request_trace())
    throw InputError("--request-rate", "is required, or else --request-trace");
  schema::Scenario others = given;
  others.clear_prefill_replicas();
  if (is_disaggregated(others)) {
    throw InputError("search serve",
                     "gives both pools one layout and device, so it takes no --prefill- flag but "
                     "--prefill-replicas; search infer --disaggregate varies them");
  }
  const Count most_gpus = run.most_gpus(usual_most_gpus);
  std::vector<LayoutSizing> layouts = layouts_of(run);
  const std::vector<LayoutSizing*> finalists = finalists_of(run, layouts, most_gpus);
  std::vector<std::optional<schema::Result>> confirmed(finalists.size());
  for_each_index(finalists.size(), run.parallelism, [&](std::size_t index) {
    ReplicaCount& count = finalists[index]->best();
    count.settle(most_gpus);
    if (count.result()) confirmed[index] = confirm_sizing(run, count.shape().scenario, most_gpus);
  });
  for (const LayoutSizing& layout : layouts) {
    for (const ReplicaCount& count : layout.counts())
      run.result.set_evaluated(run.result.evaluated() + count.runs());
  }
  auto& best = *run.result.mutable_best();
  for (const std::optional<schema::Result>& result : confirmed) {
    if (result) *best.Add() = *result;
  }
  std::ranges::stable_sort(best, is_cheaper);
  if (best.empty() && !layouts.empty()) run.result.add_advice(why_none_serves(layouts, most_gpus));
}

}  // namespace rooftile
