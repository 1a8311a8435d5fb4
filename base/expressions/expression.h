#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/core/error.h"
#include "base/expressions/value.h"

// Integer expressions as Python writes them, in which files give sizes that follow from others.
namespace rooftile::expressions {

// An error that already names the expression that it lies in.
class ExpressionError : public InputError {
 public:
  using InputError::InputError;
};

using Lookup = std::function<Value(const std::string& name)>;

struct Term;

class Expression {
 public:
  // Several with commas between them are a list. All errors, later ones too, name `place`.
  Expression(std::string_view text, std::string place);

  // Refuses an overflow of 64 bits, and a division by zero.
  [[nodiscard]] Value value(const Lookup& lookup) const;
  [[nodiscard]] Count number(const Lookup& lookup) const;
  [[nodiscard]] List numbers(const Lookup& lookup) const;

  // Those that it looks up. Names are in lower case, however they were written.
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  [[nodiscard]] ExpressionError error(const std::string& cause) const;

 private:
  template <class Convert>
  auto evaluate(const Lookup& lookup, Convert convert) const;

  std::string text_;
  std::string place_;
  std::set<std::string> names_;
  std::shared_ptr<const Term> root_;
};

// Whether an expression can refer to something by this name.
bool is_name(std::string_view text);

// Splits at the commas that are outside all brackets.
std::vector<std::string> split_items(std::string_view text);

}  // namespace rooftile::expressions
