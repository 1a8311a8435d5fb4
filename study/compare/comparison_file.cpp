// Reads workloads, and builds the plans of `compare` and `sensitivity`.
#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity_text.h"
#include "scenario/vocabulary.h"
#include "study/compare/compare.h"

namespace rooftile {
namespace {

constexpr std::size_t most_questions = 10000;

const Node& section_of(const Node& root, std::string_view key, std::string_view example) {
  const Node* section = find_key(root, key);
  if (section != nullptr && section->kind == Node::Kind::map && !section->children.empty())
    return *section;
  throw InputError(section != nullptr ? section->place : root.place,
                   fmt::format("needs a section like {}: {}", key, example));
}

double weight_in(const Node& workload) {
  const Node* weight = find_key(workload, "weight");
  if (weight == nullptr) return 1;
  try {
    const double value = parse_quantity(weight->text);
    if (value > 0 && value <= 1e15) return value;
    throw InputError("must be above 0");
  } catch (const InputError& error) {
    throw InputError(weight->place + ": weight", error.what());
  }
}

void check_hold(const ComparisonPlan::Variant& variant, const ComparisonPlan::Variant& baseline) {
  if (!variant.hold) return;
  const auto& shared = baseline.questions.front().scenario.set();
  for (const std::string& item : variant.questions.front().scenario.set()) {
    if (item.starts_with(variant.hold->path + "=") && std::ranges::count(shared, item) == 0) {
      throw InputError(variant.place + ": " + variant.name,
                       variant.hold->path + " holds the area, so it cannot be set too");
    }
  }
}

}  // namespace

std::vector<Workload> read_workloads(const Node& root, const std::filesystem::path& folder,
                                     const schema::Scenario& defaults) {
  Question baseline{defaults};
  give_all(baseline, section_of(root, "baseline", "{device: h100-sxm}"), folder);
  Question bare = baseline;
  *bare.scenario.mutable_set() = defaults.set();
  *bare.scenario.mutable_scale() = defaults.scale();
  bare.scenario.clear_system();
  std::vector<Workload> workloads;
  for (const Node& entry :
       section_of(root, "workloads", "{chat: {command: infer, model: NAME}}").children) {
    Workload workload{entry.key, 1, entry.place, baseline, bare};
    for (Question* question : {&workload.on_baseline, &workload.on_other_device})
      give_all(*question, entry, folder, {"weight"});
    workload.weight = weight_in(entry);
    if (!workload.on_baseline.scenario.has_command())
      throw InputError(entry.place, "needs a command, such as infer or search train");
    workloads.push_back(std::move(workload));
  }
  return workloads;
}

ComparisonPlan read_comparison(const Node& root, const std::filesystem::path& folder,
                               const schema::Scenario& defaults) {
  check_keys(root, {"version", "baseline", "variants", "workloads", "hold"});
  check_version(root);
  const Node& baseline = section_of(root, "baseline", "{device: h100-sxm}");
  const Node& variants = section_of(root, "variants", "{more-l2: {scale: {l2.capacity: 2}}}");
  ComparisonPlan plan{.workloads = read_workloads(root, folder, defaults)};
  if (variants.children.size() * plan.workloads.size() > most_questions) {
    throw InputError(variants.place,
                     fmt::format("variants x workloads is over {}; use a sweep", most_questions));
  }
  const auto variant_of = [&](const std::string& name, const Node* changes) {
    ComparisonPlan::Variant made{.name = name,
                                 .place = changes != nullptr ? changes->place : baseline.place};
    const bool another = changes != nullptr && find_key(*changes, "device") != nullptr;
    for (const Workload& workload : plan.workloads) {
      made.questions.push_back(another ? workload.on_other_device : workload.on_baseline);
      if (changes != nullptr) give_all(made.questions.back(), *changes, folder, {"hold"});
    }
    return made;
  };

  plan.variants.push_back(variant_of("baseline", nullptr));
  for (const Node& variant : variants.children) {
    plan.variants.push_back(variant_of(variant.key, &variant));
    const Node* own = find_key(variant, "hold");
    if (const Node* hold = own != nullptr ? own : find_key(root, "hold"))
      plan.variants.back().hold = read_hold(*hold);
    check_hold(plan.variants.back(), plan.variants.front());
  }
  return plan;
}

ComparisonPlan sensitivity_plan(const Simulator& simulator, const Question& question, double step) {
  const ResolvedScenario resolved = simulator.resolve(question.scenario);
  const schema::Scenario& scenario = resolved.scenario;
  std::vector<std::string> paths = {"sm.count",
                                    "clock",
                                    "tensor.rate",
                                    "sm.vector_rate",
                                    "sm.special_rate",
                                    "sm.shared_memory.capacity",
                                    "sm.shared_memory.bandwidth",
                                    "l2.capacity",
                                    "l2.bandwidth",
                                    "hbm.bandwidth",
                                    "power.limit"};
  if (resolved.description->machine.device.l3)
    paths.insert(paths.end(), {"l3.capacity", "l3.bandwidth"});
  const bool runs_model = scenario.command() != "kernel";
  if (scenario.has_model()) paths.emplace_back("hbm.capacity");
  if (runs_model || family_of_op(scenario.op()) == "collective" ||
      family_of_op(scenario.op()) == "exchange")
    paths.insert(paths.end(), {"fabric.bandwidth", "system.scale_out.nic_bandwidth"});

  ComparisonPlan plan{.workloads = {{scenario.has_op() ? scenario.op() : scenario.command()}},
                      .variants = {{"baseline", {question}}}};
  for (const std::string& path : paths) {
    plan.variants.push_back({path, {question}});
    plan.variants.back().questions.front().scenario.add_scale(
        fmt::format("{}={:.9g}", path, 1 + step));
  }
  return plan;
}

}  // namespace rooftile
