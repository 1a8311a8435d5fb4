#pragma once

#include "base/schema/result.pb.h"
#include "scenario/bindings/stack_bindings.h"

namespace rooftile {

// Notes which bindings one run uses. The kernels and their costs are shared by many runs, so they
// cannot say that themselves. For one thread.
class BindingLog final : public OwnKernels {
 public:
  explicit BindingLog(const StackBindings& bindings) : bindings_(bindings) {}

  [[nodiscard]] const kernel::Lowering* find(const Operator& op,
                                             const Residency& residency) const override;
  // For a kernel that the run has made itself. It is null where the library's is used.
  void note(const Operator& op, const BoundKernel* kernel) const;

  [[nodiscard]] const StackBindings& bindings() const { return bindings_; }

  // Sets `bindings`, and warns of those that took nothing or do too little.
  void report(schema::Result& result) const;

 private:
  struct Use {
    Count shapes = 0;
    std::set<std::string> files;
    std::set<std::string> warnings;
    std::string shortfall;  // the first
  };

  void report(const Binding& binding, const std::vector<OperatorShape>& shapes,
              schema::Result& result) const;

  const StackBindings& bindings_;
  mutable std::set<Operator> seen_;
  mutable std::map<const Binding*, Use> uses_;
};

// Costs that tell a log what they are asked for.
class LoggedCosts final : public OperatorCosts {
 public:
  LoggedCosts(const OperatorCosts& costs, const BindingLog& log) : costs_(costs), log_(log) {}

  [[nodiscard]] Cost of(const Operator& op, const Residency& residency) const override {
    static_cast<void>(log_.find(op, residency));
    return costs_.of(op, residency);
  }

 private:
  const OperatorCosts& costs_;
  const BindingLog& log_;
};

}  // namespace rooftile
