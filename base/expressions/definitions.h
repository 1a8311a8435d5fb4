#pragma once

#include <map>

#include "base/expressions/expression.h"

namespace rooftile::expressions {

// Names for expressions, which may use each other in any order.
class Definitions {
 public:
  // Replaces an earlier one of that name.
  void define(const std::string& name, Expression expression);

  [[nodiscard]] std::vector<std::string> names() const;

  // The names other than its own that `expression` uses, directly or through these. Refuses one
  // that is not among `given`.
  [[nodiscard]] std::set<std::string> inputs_of(const Expression& expression,
                                                const std::vector<std::string>& given) const;
  // Checks the names in every definition in that way, used or not.
  void check(const std::vector<std::string>& given) const;

  // Evaluates each definition when it is first asked for, and takes other names from `outer`.
  // Refuses a circle. The result points into this, and is for one thread.
  [[nodiscard]] Lookup lookup(Lookup outer = {}) const;

 private:
  class Evaluation;

  std::map<std::string, Expression> expressions_;
};

}  // namespace rooftile::expressions
