#include "readers/results/training_steps.h"

namespace rooftile::results {

std::optional<double> steady_value(std::vector<LoggedStep> steps, Run& run) {
  // A log's first line has the warm-up whatever its number, and a median of two cannot outvote it.
  const bool has_warmup = !steps.empty() && steps.front().step > 1;
  if (has_warmup && steps.size() == 2) steps.erase(steps.begin());
  if (has_warmup && steps.size() == 1)
    run.warnings.emplace_back("the time rests on a single logged step");
  std::vector<double> values;
  for (const auto& [step, value] : steps) {
    if (step > 1 && value > 0) values.push_back(value);
  }
  if (!values.empty()) return median_of(std::move(values));
  run.problem = "the log times no step after the first, which is a warm-up";
  return std::nullopt;
}

}  // namespace rooftile::results
