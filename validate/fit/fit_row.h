#pragma once

#include <array>

#include "readers/configs/model_file.h"
#include "scenario/kernel/kernel.h"
#include "scenario/simulator.h"

namespace rooftile {

// A machine at some trial values, with the operator times that its rows share.
class TrialMachine {
 public:
  explicit TrialMachine(MachineDescription description);
  TrialMachine(const TrialMachine&) = delete;
  TrialMachine& operator=(const TrialMachine&) = delete;

  [[nodiscard]] const MachineDescription& description() const { return description_; }
  [[nodiscard]] Context context(Fidelity fidelity, const ModelCache& models) const;

 private:
  MachineDescription description_;
  std::array<std::unique_ptr<OperatorCosts>, 3> costs_;  // in the order of Fidelity
};

// One measured row of a fit.
struct FitRow {
  std::size_t index = 0;  // in the caller's list of measurements
  ResolvedScenario resolved;
  std::size_t machine = 0;
  std::size_t kind = 0;  // rows of one kind run the same sort of kernels on one machine
  std::size_t shape = 0;
  std::optional<KernelCase> kernel;
  kernel::Tiling frozen;
  std::size_t first_point = 0;
  std::vector<std::string> columns;  // one for each of its points
  double weight = 1;
  bool left_out = false;

  // Freezes the tiling that a kernel's library takes on that machine.
  void choose_tiling(const TrialMachine& on);
  // A value for each column. `is_frozen` keeps a kernel's tiling, or the reading of its twin.
  [[nodiscard]] std::vector<double> predict(const TrialMachine& on, Fidelity fidelity,
                                            bool is_frozen, const Simulator& simulator) const;
};

}  // namespace rooftile
