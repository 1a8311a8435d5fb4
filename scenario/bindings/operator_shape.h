#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "arch/machine.h"
#include "base/expressions/value.h"
#include "sim/operators/operator.h"

namespace rooftile {

// An operator on a machine, as the expressions of a binding see it.
class OperatorShape {
 public:
  OperatorShape(const Operator& op, const Machine& machine);
  // The smallest shape of the named operator. Refuses one that cannot be bound.
  static OperatorShape smallest(const std::string& name, const Machine& machine);

  [[nodiscard]] const Operator& as_operator() const { return operator_; }
  [[nodiscard]] const std::string& op() const { return name_; }
  // Such as "gemm with m 16, n 4096, k 4096".
  [[nodiscard]] const std::string& text() const { return text_; }

  // Its fields, the machine's, and words such as bf16, which stand for themselves.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] expressions::Value value_of(const std::string& name) const;

  // The fields by which it differs from the operator's plain form, apart from the sizes that every
  // shape has. A kernel that was written without a thought of one of them does not compute it.
  [[nodiscard]] const std::set<std::string>& variations() const { return variations_; }

 private:
  void adapt_to_kind();

  Operator operator_;
  std::string name_;
  std::string text_;
  std::map<std::string, expressions::Value> values_;
  std::set<std::string> variations_;
};

// Whether a field is the format of some of an operator's values.
bool is_format_field(std::string_view name);

}  // namespace rooftile
