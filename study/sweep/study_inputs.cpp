#include "study/sweep/study_inputs.h"

#include <fmt/format.h>

#include <set>

#include "base/core/version.h"
#include "base/files/file.h"
#include "base/schema/message_text.h"
#include "readers/compiled/toolchain/argument.h"
#include "readers/configs/model_file.h"
#include "readers/traces/graph_file.h"
#include "scenario/bindings/stack_bindings.h"
#include "scenario/kernel/compiled_case.h"
#include "scenario/vocabulary.h"
#include "study/sweep/source_digest.h"
#include "workloads/serving/requests.h"

namespace rooftile {
namespace {

// FNV-1a: enough to detect a changed file, but not a cryptographic hash.
std::uint64_t digest_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

class InputList {
 public:
  explicit InputList(const Simulator& simulator) : simulator_(simulator) {}

  void add(schema::Scenario scenario) {
    state_implied_op(scenario);
    // The target may be among the overrides.
    if (scenario.has_code()) add_code(scenario);
    add_bindings(scenario);
    // Overrides are dropped: an invalid one must fail only its own point.
    scenario.clear_set();
    scenario.clear_scale();
    for (const char* name : {"gpus_per_node", "nics_per_node", "nic_gbps"}) {
      schema::Scenario::GetReflection()->ClearField(
          &scenario, schema::Scenario::descriptor()->FindFieldByName(name));
    }
    const ResolvedScenario resolved = simulator_.resolve_machine(with_default_stack(scenario));
    const MachineDescription& machine = *resolved.description;
    add_fields("device", machine.device.fields);
    add_fields("system", machine.system.fields);
    add_fields("stack", machine.stack->fields);
    if (scenario.has_prefill_device()) {
      const ResolvedScenario other =
          simulator_.resolve_machine(with_default_stack(on_prefill_device(scenario)));
      add_fields("device", other.description->device.fields);
      add_fields("system", other.description->system.fields);
    }
    for (const std::string& name : {scenario.model(), scenario.draft_model()}) {
      if (name.empty() || !seen_.insert("model " + name).second) continue;
      static_cast<void>(simulator_.models().get(name));
      const CatalogEntry entry = find_config(name, simulator_.options().models_folder);
      descriptions_ +=
          fmt::format("model {}: {:016x}\n", entry.name, digest_of(to_yaml(entry.root)));
    }
    for (const std::string& file : {scenario.request_trace(), scenario.program()}) {
      if (!file.empty() && seen_.insert("file " + file).second)
        descriptions_ +=
            fmt::format("{}: {:016x}\n", file, digest_of(read_text_file(file, largest_trace)));
    }
    if (scenario.has_trace() && seen_.insert("file " + scenario.trace()).second) {
      const auto trace = simulator_.resolve(scenario).recording.trace;
      const std::string graph = graph_text(*trace, trace->gpus, trace->recorded_on);
      descriptions_ += fmt::format("{}: {:016x}\n", scenario.trace(), digest_of(graph));
    }
    if (seen_.insert("calibration " + scenario.calibration()).second) {
      calibration_ += fmt::format("shipped: {:016x}\n{}\n",
                                  digest_of(resolved.calibrations->shipped.SerializeAsString()),
                                  to_yaml(resolved.calibrations->own));
    }
  }

  [[nodiscard]] std::map<std::string, std::string> facts() const {
    return {{"release", std::string(release_version())},
            {"build", std::string(source_digest())},
            {"calibration", calibration_},
            {"descriptions", descriptions_}};
  }

 private:
  void add_file(const std::filesystem::path& file) {
    if (!seen_.insert("file " + file.string()).second) return;
    descriptions_ +=
        fmt::format("{}: {:016x}\n", file.string(), digest_of(read_file(file, gibibyte)));
  }

  // Only a compiler can say which files the code includes or imports.
  void add_code(const schema::Scenario& scenario) {
    simulator_.toolchain().consent().require(scenario.code());
    add_file(scenario.code());
    for (const std::string& argument : scenario.arg()) {
      if (const std::string_view file = compiled::values_file(argument); !file.empty())
        add_file(file);
    }
    if (seen_.contains("compiled " + scenario.code())) return;
    std::vector<std::filesystem::path> inputs;
    try {
      const Device device =
          simulator_.resolve_machine(with_default_stack(scenario)).description->machine.device;
      inputs = simulator_.toolchain().prepare(kernel_request_of(scenario), device).inputs;
    } catch (const InputError&) {
      return;  // a point that does not compile fails by itself
    }
    seen_.insert("compiled " + scenario.code());
    for (const std::filesystem::path& file : inputs) add_file(file);
  }

  // Overrides may name other files. Which ones the code includes or imports is known only for a
  // shape, so the first scenario with each set of files is run.
  void add_bindings(schema::Scenario scenario) {
    ResolvedScenario resolved;
    try {
      resolved = simulator_.resolve_machine(with_default_stack(scenario));
    } catch (const InputError&) {
      return;  // for an override, which fails its own point, or else as `add` is about to say
    }
    if (resolved.machine_costs->bindings() == nullptr) return;
    const std::vector<std::string> named = files_bound_by(resolved.description->stack->fields);
    for (const std::string& file : named) add_file(file);
    const std::string key = fmt::format("bound {} {} {} {}", scenario.command(), scenario.op(),
                                        scenario.model(), fmt::join(named, " "));
    if (seen_.contains(key)) return;
    scenario.set_fidelity("analytic");
    schema::Result result;
    try {
      result = simulator_.run(scenario);
    } catch (const InputError&) {
      return;
    }
    seen_.insert(key);
    for (const schema::BindingUse& use : result.bindings()) {
      for (const std::string& file : use.files()) add_file(file);
    }
  }

  template <class Schema>
  void add_fields(std::string_view kind, const Schema& fields) {
    if (!seen_.insert(fields.SerializeAsString()).second) return;
    for (const FieldValue& value : list_fields(fields))
      descriptions_ += fmt::format("{} {}: {} = {}\n", kind, fields.name(), value.path, value.text);
  }

  const Simulator& simulator_;
  std::set<std::string> seen_;
  std::string descriptions_;
  std::string calibration_;
};

}  // namespace

std::map<std::string, std::string> inputs_of(const Study& study, const Simulator& simulator) {
  std::vector<std::string> first;
  first.reserve(study.axes.size());
  for (const Axis& axis : study.axes) first.push_back(axis.landmarks().front());
  InputList inputs(simulator);
  const auto add = [&](const std::vector<std::string>& values, const std::string& place) {
    try {
      for (const Question& question : study.questions_with(values)) inputs.add(question.scenario);
    } catch (const InputError& error) {
      throw InputError(place, without_flag(error.what()));
    }
  };
  for (const Workload& workload : study.workloads) {
    try {
      if (study.is_mix()) inputs.add(workload.on_baseline.scenario);
    } catch (const InputError& error) {
      throw InputError(workload.place + ": " + workload.name, without_flag(error.what()));
    }
  }
  add(first, study.place);
  // The baseline of a single command may be a device that no point has.
  try {
    if (!study.is_mix()) inputs.add(study.baseline_of(first).front().scenario);
  } catch (const InputError& error) {
    throw InputError(study.place, without_flag(error.what()));
  }
  for (std::size_t index = 0; index < first.size(); ++index) {
    const Axis& axis = study.axes[index];
    const bool may_name_files =
        axis.key().target == QuestionKey::Target::argument ||
        axis.key().path.starts_with("stack.bindings.") ||
        (axis.key().target == QuestionKey::Target::scenario && !axis.key().is_number());
    if (!may_name_files) continue;
    std::vector<std::string> values = first;
    for (const std::string& value : axis.landmarks()) {
      values[index] = value;
      add(values, axis.place());
    }
  }
  return inputs.facts();
}

}  // namespace rooftile
