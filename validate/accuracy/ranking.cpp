#include "validate/accuracy/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/schema/fields.h"

namespace rooftile {
namespace {

constexpr Count most_gpus = Count{1} << 24;

// The scenario without the fields that say how its work is done.
std::string problem_of(schema::Scenario scenario) {
  static const std::vector<const Field*> choices = [] {
    std::vector<const Field*> fields;
    for (const char* name :
         {// of a kernel
          "instruction", "tile_m", "tile_n", "tile_k", "stages", "warps", "split_k", "stream_k",
          "group_m", "cluster_m", "cluster_n", "raster", "swizzle", "atomics", "twin", "algorithm",
          "protocol",
          // of a layout
          "tp", "pp", "vpp", "cp", "ep", "dp", "expert_tp", "attention_dp", "replicas",
          // of training
          "micro_batch", "zero", "zero_group", "sequence_parallel", "recompute", "schedule",
          "stage_layers", "cp_method", "overlap_experts",
          // of a server
          "max_batched_tokens", "max_running", "memory_fraction"})
      fields.push_back(schema::Scenario::descriptor()->FindFieldByName(name));
    return fields;
  }();
  // Only layouts of the same GPUs are rivals, and a server's may leave their count unsaid.
  if (!scenario.has_gpus() && scenario.command() != "kernel") {
    Count gpus = 1;
    for (const Count degree : {scenario.tp(), scenario.pp(), scenario.cp(), scenario.dp(),
                               scenario.attention_dp(), scenario.replicas()})
      gpus = std::min(gpus * std::max<Count>(1, degree), most_gpus);
    scenario.set_gpus(gpus);
  }
  // A trainer's overlaps and the like come and go with its layout.
  auto& changes = *scenario.mutable_set();
  changes.erase(
      std::remove_if(changes.begin(), changes.end(),
                     [](const std::string& change) { return change.starts_with("stack."); }),
      changes.end());
  for (const Field* field : choices) scenario.GetReflection()->ClearField(&scenario, field);
  return scenario.SerializeAsString();
}

// Repeated runs of one configuration count as their mean.
struct Configuration {
  Seconds predicted;
  Seconds measured;
  Count runs = 0;
};
using Problem = std::vector<Configuration>;

std::vector<Problem> problems_of(const std::vector<TimedRow>& rows) {
  std::map<std::string, std::map<std::string, Configuration>> by_problem;
  for (const TimedRow& row : rows) {
    Configuration& one = by_problem[problem_of(*row.scenario)][row.scenario->SerializeAsString()];
    one.predicted = row.predicted;
    one.measured += (row.measured - one.measured) / as_double(++one.runs);
  }
  std::vector<Problem> problems;
  for (const auto& [key, configurations] : by_problem) {
    if (configurations.size() < 2) continue;
    Problem& problem = problems.emplace_back();
    for (const auto& [name, one] : configurations) problem.push_back(one);
  }
  return problems;
}

// Each time's rank less the mean rank. Equal times share theirs.
std::vector<double> centred_ranks(const Problem& problem, Seconds Configuration::* time) {
  std::vector<Seconds> sorted;
  for (const Configuration& one : problem) sorted.push_back(one.*time);
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  for (const Configuration& one : problem) {
    const auto equal = std::ranges::equal_range(sorted, one.*time);
    ranks.push_back(as_double((equal.begin() - sorted.begin()) - (sorted.end() - equal.end())) / 2);
  }
  return ranks;
}

// Nothing if all measured times are equal. Equal predictions tell nothing, and so count as 0.
std::optional<double> rank_correlation(const Problem& problem) {
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const std::vector<double> predicted = centred_ranks(problem, &Configuration::predicted);
  const std::vector<double> measured = centred_ranks(problem, &Configuration::measured);
  if (dot(measured, measured) == 0) return std::nullopt;
  if (dot(predicted, predicted) == 0) return 0;
  return dot(predicted, measured) / std::sqrt(dot(predicted, predicted) * dot(measured, measured));
}

// Configurations that are predicted to tie count by their mean.
double regret_of(const Problem& problem) {
  const Seconds least = std::ranges::min(problem, {}, &Configuration::predicted).predicted;
  const Seconds best = std::ranges::min(problem, {}, &Configuration::measured).measured;
  double total = 0;
  double chosen = 0;
  for (const Configuration& one : problem) {
    if (one.predicted != least) continue;
    total += one.measured / best - 1;
    ++chosen;
  }
  return total / chosen;
}

}  // namespace

std::optional<schema::Ranking> rank_configurations(const std::vector<TimedRow>& rows) {
  const std::vector<Problem> problems = problems_of(rows);
  if (problems.empty()) return std::nullopt;
  schema::Ranking ranking;
  const double each = 100 / as_double(problems.size());
  double correlations = 0;
  double correlated = 0;
  for (const Problem& problem : problems) {
    for (const Configuration& one : problem) ranking.set_rows(ranking.rows() + one.runs);
    const double regret = regret_of(problem);
    ranking.set_best_found_percent(ranking.best_found_percent() + (regret == 0 ? each : 0));
    ranking.set_mean_regret_percent(ranking.mean_regret_percent() + each * regret);
    ranking.set_worst_regret_percent(std::max(ranking.worst_regret_percent(), 100 * regret));
    if (const std::optional<double> correlation = rank_correlation(problem)) {
      correlations += *correlation;
      ++correlated;
    }
  }
  ranking.set_problems(std::ssize(problems));
  if (correlated > 0) ranking.set_rank_correlation(correlations / correlated);
  return ranking;
}

}  // namespace rooftile
