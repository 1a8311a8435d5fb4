#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "readers/compiled/toolchain/consent.h"
#include "readers/configs/model_file.h"
#include "scenario/calibration/calibration_file.h"
#include "scenario/context.h"

namespace rooftile {

struct SimulatorOptions {
  // Where a scenario's `model` is looked for before the built-ins; may be empty.
  std::filesystem::path models_folder;
  // The code that scenarios may name, which by default is none.
  compiled::Consent consent;

  bool operator==(const SimulatorOptions&) const = default;
};

// A machine, with the operator times that its scenarios share.
class MachineCosts {
 public:
  MachineCosts(MachineDescription described, std::shared_ptr<const compiled::Toolchain> toolchain);
  ~MachineCosts();

  // Null if the stack has none. They are checked here, so a stack can be described without that.
  [[nodiscard]] const StackBindings* bindings() const;

  [[nodiscard]] const OperatorCosts& costs(std::string_view command, Fidelity fidelity,
                                           bool extrapolate) const;

  const MachineDescription description;

 private:
  std::shared_ptr<const compiled::Toolchain> toolchain_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const StackBindings> bindings_;
  mutable std::map<std::tuple<const Machine*, Fidelity, bool>, std::unique_ptr<OperatorCosts>>
      costs_;
};

// A scenario that has been checked, with the machine that it names.
struct ResolvedScenario {
  // With the machine's fields and the fidelity stated. The command's own defaults come with a run.
  schema::Scenario scenario;
  Fidelity fidelity = Fidelity::cycle;
  // describe_machine(request, calibrations->view()) gives `description`.
  MachineRequest request;
  std::shared_ptr<const LoadedCalibrations> calibrations;
  std::shared_ptr<const MachineDescription> description;
  std::shared_ptr<const MachineCosts> machine_costs;  // owns `description`
  Recording recording;
  std::shared_ptr<const ResolvedScenario> prefill;  // on prefill_device, if there is one
  std::vector<std::string> warnings;
  std::vector<std::string> obstacles;  // reasons why the device could not be built
};

// Answers scenarios, remembering the latest machines and the operator times that they share. Files
// are read once. Safe to call from several threads; the answers do not depend on the order of the
// calls.
class Simulator {
 public:
  explicit Simulator(SimulatorOptions options = {});
  ~Simulator();

  [[nodiscard]] schema::Result run(const schema::Scenario& scenario,
                                   Artifacts* artifacts = nullptr) const;

  // The two steps of the `run` above.
  [[nodiscard]] ResolvedScenario resolve(const schema::Scenario& scenario) const;
  [[nodiscard]] schema::Result run(const ResolvedScenario& resolved,
                                   Artifacts* artifacts = nullptr) const;

  // Resolves the machine alone, so the scenario needs no command.
  [[nodiscard]] ResolvedScenario resolve_machine(const schema::Scenario& scenario) const;

  // Resolves only the device, with its overrides.
  [[nodiscard]] schema::Device device_of(const schema::Scenario& scenario) const;

  // What `run` gives the command's runner. It points into `resolved`.
  [[nodiscard]] Context context_of(const ResolvedScenario& resolved) const;

  [[nodiscard]] const ModelCache& models() const;
  [[nodiscard]] const compiled::Toolchain& toolchain() const;
  [[nodiscard]] const SimulatorOptions& options() const { return options_; }

 private:
  struct Caches;

  Recording read_recording(schema::Scenario& scenario, std::vector<std::string>& warnings) const;

  SimulatorOptions options_;
  std::unique_ptr<Caches> caches_;
};

// Fills in the command's default stack if none is named, and the defaults of a known `source`.
schema::Scenario with_default_stack(schema::Scenario scenario);

// The scenario with its prefill_device as the device. Of the changes, only the stack's hold there.
schema::Scenario on_prefill_device(schema::Scenario scenario);

// Runs a resolved scenario in a context of the caller's making, such as a trial machine of a fit.
schema::Result run_in(const Context& context, const schema::Scenario& resolved);

}  // namespace rooftile
