#pragma once

#include <map>
#include <mutex>

#include "arch/machine_description.h"
#include "scenario/bindings/binding.h"
#include "sim/cost/cost_model.h"

namespace rooftile {

// All the bindings of a machine's stack. It makes each shape's kernel once, for every run and every
// fidelity. Safe to use from several threads.
class StackBindings final : public OwnKernels {
 public:
  // Runs no code, but refuses any that the toolchain has no consent for. Both must outlive this.
  StackBindings(const MachineDescription& description, const compiled::Toolchain& toolchain);

  [[nodiscard]] const std::vector<Binding>& all() const { return bindings_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }

  // The first that takes the operator, if any does.
  [[nodiscard]] const Binding* binding_for(const Operator& op) const;
  // Its `code` is not kept, since a server has hundreds of shapes.
  [[nodiscard]] const BoundKernel* kernel_for(const Operator& op, const Residency& residency) const;

  [[nodiscard]] const kernel::Lowering* find(const Operator& op,
                                             const Residency& residency) const override;

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<BoundKernel> kernel;
  };

  const Machine& machine_;
  const compiled::Toolchain& toolchain_;
  std::vector<Binding> bindings_;
  mutable std::mutex mutex_;
  mutable std::map<Operator, const Binding*> matches_;
  mutable std::map<std::pair<Operator, Residency>, Entry> kernels_;
};

// The files that a stack's bindings name, without those that these include or import.
std::vector<std::string> files_bound_by(const schema::Stack& stack);

}  // namespace rooftile
