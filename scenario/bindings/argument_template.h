#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/expressions/expression.h"

namespace rooftile {

// A NAME=VALUE of --arg with expressions for its numbers, such as a=bf16[m, k] or n=rows * cols.
class ArgumentTemplate {
 public:
  // An array's type may be one of `names`, such as dtype. A program's arguments have no arrays.
  ArgumentTemplate(std::string_view name_and_value, const std::string& place,
                   const std::vector<std::string>& names, bool takes_arrays);

  // As --arg takes it.
  [[nodiscard]] std::string filled(const expressions::Lookup& lookup) const;

  [[nodiscard]] std::vector<const expressions::Expression*> parts() const;

 private:
  void read_array(std::string_view text, const std::vector<std::string>& names);
  void read_items(std::string_view term, std::string_view items);

  std::string place_;
  std::vector<std::variant<std::string, expressions::Expression>> pieces_;
};

}  // namespace rooftile
