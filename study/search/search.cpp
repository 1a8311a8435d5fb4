#include "study/search/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "scenario/serving/pools.h"
#include "scenario/vocabulary.h"
#include "study/command_line.h"
#include "study/search/search_run.h"
#include "study/search/server_launcher.h"
#include "study/search/training_launcher.h"

namespace rooftile {

void check_search(const schema::Scenario& scenario, const schema::SearchOptions& options) {
  const std::vector<std::string> commands = {"train", "infer", "serve"};
  if (std::ranges::count(commands, scenario.command()) == 0)
    throw InputError(unknown_choice("search", scenario.command(), commands));
  if (scenario.fidelity() == "roofline")
    throw InputError("--fidelity", "a bound cannot rank layouts; use analytic or cycle");
  for (const FieldValue& value : list_fields(options)) {
    if (is_used_by(*value.field, scenario.command())) continue;
    throw InputError(flag_of(value.path),
                     fmt::format("applies to search {}, not to search {}",
                                 rules_of(*value.field).used_by(0), scenario.command()));
  }
}

schema::Result SearchRun::estimate(schema::Scenario candidate, Screening* screening) const {
  candidate.set_fidelity("analytic");
  const ResolvedScenario own = simulator.resolve(candidate);
  Context context = simulator.context_of(own);
  context.figures_only = true;
  context.screening = screening;
  return run_in(context, own.scenario);
}

schema::Result SearchRun::confirm(schema::Scenario finalist) const {
  if (!finalist.has_fidelity() && finalist.command() == "serve") finalist.set_fidelity("cycle");
  schema::Result full = simulator.run(finalist);
  full.set_command_line(command_line(finalist, simulator.options()));
  const std::string& server = resolved.description->stack->fields.serving().launcher();
  if (finalist.command() == "train") {
    if (std::string text = training_launcher(model, machine(), full.scenario()); !text.empty())
      full.set_launcher(std::move(text));
    return full;
  }
  if (server == "none") return full;
  const Context context = simulator.context_of(resolved);
  full.set_launcher(server_launcher(
      server, full.scenario(),
      {machine().system.gpus_per_node, prefill_context(context).machine.system.gpus_per_node,
       machine().stack.serving.balance_passes, model.predictors.count > 0}));
  return full;
}

std::vector<schema::Result> SearchRun::confirm(
    const std::vector<schema::Scenario>& finalists) const {
  std::vector<schema::Result> results(finalists.size());
  for_each_index(finalists.size(), parallelism,
                 [&](std::size_t index) { results[index] = confirm(finalists[index]); });
  return results;
}

std::vector<Count> divisors(Count whole, Count most, bool is_given, Count given) {
  if (is_given) return whole % given == 0 ? std::vector{given} : std::vector<Count>();
  std::vector<Count> all;
  for (Count each = 1; each <= std::min(whole, most); ++each) {
    if (whole % each == 0) all.push_back(each);
  }
  return all;
}

Count next_round_number(Count value, int bits) {
  const auto width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
  const Count step = Count{1} << std::max(0, width - bits);
  return (value / step + 1) * step;
}

schema::SearchResult search(const Simulator& simulator, const schema::Scenario& given,
                            const schema::SearchOptions& options, const Parallelism& parallelism) {
  check_search(given, options);
  schema::Scenario scenario = given;
  if (scenario.command() == "infer" && !scenario.has_mode()) scenario.set_mode("closed");
  schema::Scenario screened = scenario;
  screened.set_fidelity("analytic");
  const ResolvedScenario resolved = simulator.resolve(screened);
  const Model model = simulator.models().get(scenario.model());

  schema::SearchResult result;
  result.set_version(format_version);
  result.set_evaluated(0);
  result.set_too_large(0);
  *result.mutable_scenario() = resolved.scenario;
  result.mutable_scenario()->set_fidelity(scenario.has_fidelity() ? scenario.fidelity() : "cycle");
  const SearchRun run{simulator, scenario, options, parallelism, resolved, model, result};
  if (scenario.command() == "train") {
    search_training(run);
  } else if (scenario.command() == "infer") {
    search_frontier(run);
  } else {
    search_deployment(run);
  }
  if (!result.best().empty()) result.mutable_warnings()->MergeFrom(result.best(0).warnings());
  return result;
}

}  // namespace rooftile
