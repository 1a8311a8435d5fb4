#pragma once

#include "base/expressions/definitions.h"
#include "scenario/bindings/launch_template.h"
#include "scenario/bindings/operator_shape.h"

namespace rooftile {

// What a binding launches for one shape.
struct BoundKernel {
  kernel::Lowering lowering;
  std::shared_ptr<const CompiledCase> code;  // of the main launch, if that was compiled
  std::set<std::string> files;
  std::set<std::string> warnings;
  std::string shortfall;  // says so if it does far less work than the operator needs
};

// One of a stack's `bindings`. Safe to use from several threads.
class Binding {
 public:
  // Checks all that does not depend on the shape, and runs no code. `machine` must outlive this.
  Binding(const schema::Binding& fields, const Provenance& provenance, const Machine& machine);

  [[nodiscard]] const std::string& name() const { return fields_.name(); }
  [[nodiscard]] const std::string& op() const { return op_; }

  // Both are for shapes of its own operator. It takes one whose variations it all names, if its
  // condition holds.
  [[nodiscard]] std::vector<std::string> unnamed_variations(const OperatorShape& shape) const;
  [[nodiscard]] bool condition_holds(const OperatorShape& shape) const;

  [[nodiscard]] BoundKernel kernel_for(const Operator& op, const Residency& residency,
                                       const compiled::Toolchain& toolchain) const;

 private:
  void read_expressions(const Provenance& provenance, const OperatorShape& sample);
  void require_sizes_and_roles(const Operator& sample) const;
  [[nodiscard]] expressions::Lookup lookup_in(const OperatorShape& shape) const;
  [[nodiscard]] BoundKernel launches_for(const OperatorShape& shape, const Residency& residency,
                                         const compiled::Toolchain& toolchain) const;
  [[nodiscard]] InputError error_for(const OperatorShape& shape, const InputError& cause) const;

  schema::Binding fields_;
  const Machine& machine_;
  std::string place_;
  std::string op_;
  expressions::Definitions definitions_;
  std::optional<expressions::Expression> condition_;
  std::vector<LaunchTemplate> launches_;
  std::set<std::string> named_;  // the operator's fields that it has taken into account
};

}  // namespace rooftile
