#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/units.h"

namespace rooftile::results {

// Named values as a file spells them. Where a lookup has several names, the first that is there
// counts, since tools rename their keys between releases.
class Facts {
 public:
  using Names = std::initializer_list<std::string_view>;
  using Map = std::map<std::string, std::string, std::less<>>;

  // Python's None, JSON's null and empty text state nothing, and remove the name.
  void set(std::string_view name, std::string_view text);
  void set(std::string_view name, std::optional<double> number);
  // Takes those of `names` that `from` has.
  void copy(const Facts& from, Names names);
  void erase(Names names);

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] std::string text(Names names) const;
  // Nothing for a value that is no finite number.
  [[nodiscard]] std::optional<double> number(Names names) const;
  // Nothing for zero and below too, by which tools mean that there is no such figure.
  [[nodiscard]] std::optional<double> positive(Names names) const;
  [[nodiscard]] bool is_true(std::string_view name) const { return text({name}) == "true"; }
  // Those whose names start with `prefix`, without it.
  [[nodiscard]] Facts under(std::string_view prefix) const;
  [[nodiscard]] const Map& all() const { return values_; }

 private:
  Map values_;
};

// The number that `text` starts with after any spaces, whose thousands may have commas.
std::optional<double> leading_number(std::string_view text);

// The facts in Python's print of arguments or of a dict: `a=1, b='x'` or `'a': 1, 'b': 'x'`, up to
// the bracket that closes them. Nested values stay text, and truth values become lower case.
Facts python_facts(std::string_view text);
// One value as Python prints it, without its quotes or a `torch.` before it.
std::string python_value(std::string_view text);

// Nothing unless both are there and the divisor is above zero.
std::optional<double> quotient(std::optional<double> dividend, std::optional<double> divisor);
// There must be a value.
double median_of(std::vector<double> values);

}  // namespace rooftile::results
