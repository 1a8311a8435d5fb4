#include "scenario/kernel/bound_case.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "scenario/bindings/stack_bindings.h"
#include "scenario/vocabulary.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {

void apply_binding(const StackBindings& bindings, const schema::Scenario& scenario,
                   const compiled::Toolchain& toolchain, KernelCase& kernel) {
  const Binding* binding = kernel.is_of_library() ? bindings.binding_for(kernel.op) : nullptr;
  if (binding == nullptr) return;
  for (const std::string& field : fields_in({signature_of(scenario.op()).tuning})) {
    if (field == "weights" || !has_field(scenario, field)) continue;
    throw InputError(flag_of(field),
                     fmt::format("chooses among the library's kernels, but the stack binds this "
                                 "shape to {}; change that binding, or use another stack",
                                 in_quotes(binding->name())));
  }
  kernel.bound = std::make_shared<const BoundKernel>(
      binding->kernel_for(kernel.op, residency_of(kernel, bindings.machine()), toolchain));
}

}  // namespace rooftile
