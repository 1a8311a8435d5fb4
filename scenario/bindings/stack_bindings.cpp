#include "scenario/bindings/stack_bindings.h"

#include <algorithm>

#include "base/core/interrupt.h"
#include "readers/compiled/toolchain/argument.h"

namespace rooftile {

StackBindings::StackBindings(const MachineDescription& description,
                             const compiled::Toolchain& toolchain)
    : machine_(description.machine), toolchain_(toolchain) {
  for (const schema::Binding& binding : description.stack->fields.bindings()) {
    // The toolchain would refuse too, but only if a run came to a shape that the binding takes.
    for (const schema::BoundLaunch& launch : binding.launches()) {
      if (launch.has_code()) toolchain.consent().require(launch.code());
    }
    bindings_.emplace_back(binding, description.stack->provenance, machine_);
  }
}

const Binding* StackBindings::binding_for(const Operator& op) const {
  if (bindings_.empty() || family_of(op) == KernelFamily::communication) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (const auto known = matches_.find(op); known != matches_.end()) return known->second;
  const OperatorShape shape(op, machine_);
  const auto first = std::ranges::find_if(bindings_, [&](const Binding& binding) {
    return binding.op() == shape.op() && binding.unnamed_variations(shape).empty() &&
           binding.condition_holds(shape);
  });
  return matches_[op] = first != bindings_.end() ? &*first : nullptr;
}

const BoundKernel* StackBindings::kernel_for(const Operator& op, const Residency& residency) const {
  const Binding* binding = binding_for(op);
  if (binding == nullptr) return nullptr;
  std::unique_lock lock(mutex_);
  Entry& entry = kernels_[{op, residency}];
  lock.unlock();
  const std::scoped_lock making(entry.mutex);
  if (!entry.kernel) {
    poll_interrupt();
    entry.kernel = binding->kernel_for(op, residency, toolchain_);
    entry.kernel->code.reset();
  }
  return &*entry.kernel;
}

const kernel::Lowering* StackBindings::find(const Operator& op, const Residency& residency) const {
  const BoundKernel* kernel = kernel_for(op, residency);
  return kernel != nullptr ? &kernel->lowering : nullptr;
}

std::vector<std::string> files_bound_by(const schema::Stack& stack) {
  std::vector<std::string> files;
  for (const schema::Binding& binding : stack.bindings()) {
    for (const schema::BoundLaunch& launch : binding.launches()) {
      files.push_back(launch.has_code() ? launch.code() : launch.program());
      for (const std::string& argument : launch.arg())
        files.emplace_back(compiled::values_file(argument));
    }
  }
  std::erase(files, "");
  return files;
}

}  // namespace rooftile
