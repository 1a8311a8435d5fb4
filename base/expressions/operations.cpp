#include "base/expressions/operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <numeric>

#include "base/core/error.h"

namespace rooftile::expressions {
namespace {

using Operands = std::span<const Value>;

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

[[noreturn]] void refuse_overflow() { throw InputError("overflows 64 bits"); }

Count add(Count a, Count b) {
  Count result = 0;
  if (__builtin_add_overflow(a, b, &result)) refuse_overflow();
  return result;
}

Count subtract(Count a, Count b) {
  Count result = 0;
  if (__builtin_sub_overflow(a, b, &result)) refuse_overflow();
  return result;
}

Count multiply(Count a, Count b) {
  Count result = 0;
  if (__builtin_mul_overflow(a, b, &result)) refuse_overflow();
  return result;
}

// As in Python, it has the divisor's sign.
Count modulo(Count a, Count b) {
  if (b == 0) throw InputError("divides by zero");
  const Count rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Count divide_down(Count a, Count b) {
  if (b == -1) return subtract(0, a);
  const bool rounds_up = modulo(a, b) != 0 && (a < 0) != (b < 0);
  return a / b - static_cast<Count>(rounds_up);
}

Count divide_up(Count a, Count b) {
  return divide_down(a, b) + static_cast<Count>(modulo(a, b) != 0);
}

// A list is worked on item by item.
template <Count (*Work)(Count, Count)>
Value each(Operands operands) {
  const bool is_list = std::ranges::any_of(
      operands, [](const Value& operand) { return std::holds_alternative<List>(operand); });
  if (!is_list) return Work(number_of(operands[0]), number_of(operands[1]));
  const List left = numbers_of(operands[0]);
  const List right = numbers_of(operands[1]);
  if (left.size() != right.size() && left.size() != 1 && right.size() != 1)
    throw InputError(fmt::format("pairs lists of {} and {} items", left.size(), right.size()));
  List result(std::max(left.size(), right.size()));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = Work(left[i % left.size()], right[i % right.size()]);
  return result;
}

template <class Holds>
Value order(Operands operands) {
  return static_cast<Count>(Holds()(number_of(operands[0]), number_of(operands[1])));
}

template <bool Same>
Value equality(Operands operands) {
  if (operands[0].index() != operands[1].index())
    throw InputError("compares a number, a word or a list with something that is not one");
  return static_cast<Count>((operands[0] == operands[1]) == Same);
}

Value negation(Operands operands) { return static_cast<Count>(number_of(operands[0]) == 0); }

// The first operand is looked for among the others.
Value membership(Operands operands) {
  for (const Value& choice : operands.subspan(1)) {
    const auto* list = std::get_if<List>(&choice);
    if (list != nullptr ? std::ranges::count(*list, number_of(operands[0])) > 0
                        : number_of(equality<true>(std::array{operands[0], choice})) != 0)
      return Count{1};
  }
  return Count{0};
}

List joined(Operands operands) {
  List all;
  for (const Value& operand : operands) {
    const List items = numbers_of(operand);
    if (all.size() + items.size() > longest_list)
      throw InputError(fmt::format("makes a list of over {} items", longest_list));
    all.insert(all.end(), items.begin(), items.end());
  }
  return all;
}

Value next_power_of_2(Operands operands) {
  const Count least = std::max<Count>(1, number_of(operands[0]));
  if (least > Count{1} << 62) refuse_overflow();
  return static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}

Value offsets(Operands operands) {
  List sums = {0};
  for (const Count item : joined(operands)) sums.push_back(add(sums.back(), item));
  return sums;
}

Value sum(Operands operands) {
  const List items = joined(operands);
  return std::accumulate(items.begin(), items.end(), Count{0}, add);
}

constexpr auto operators = std::to_array<Operation>({
    {"+", 2, 2, each<add>},
    {"-", 2, 2, each<subtract>},
    {"*", 2, 2, each<multiply>},
    {"//", 2, 2, each<divide_down>},
    {"%", 2, 2, each<modulo>},
    {"<", 2, 2, order<std::less<>>},
    {"<=", 2, 2, order<std::less_equal<>>},
    {">", 2, 2, order<std::greater<>>},
    {">=", 2, 2, order<std::greater_equal<>>},
    {"==", 2, 2, equality<true>},
    {"!=", 2, 2, equality<false>},
    {"not", 1, 1, negation},
    {"in", 2, any_number, membership},
    {"[", 1, any_number, [](Operands items) -> Value { return joined(items); }},
});

// No list is empty, so each has a least and a greatest item.
constexpr auto functions = std::to_array<Operation>({
    {"cdiv", 2, 2, each<divide_up>},
    {"min", 1, any_number, [](Operands all) -> Value { return std::ranges::min(joined(all)); }},
    {"max", 1, any_number, [](Operands all) -> Value { return std::ranges::max(joined(all)); }},
    {"next_power_of_2", 1, 1, next_power_of_2},
    {"len", 1, 1, [](Operands all) -> Value { return static_cast<Count>(joined(all).size()); }},
    {"sum", 1, 1, sum},
    {"offsets", 1, 1, offsets},
});

}  // namespace

const Operation& operator_named(std::string_view sign) {
  return *std::ranges::find(operators, sign, &Operation::name);
}

const Operation& function_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Operation& function : functions) {
    if (function.name == name) return function;
    names.emplace_back(function.name);
  }
  throw InputError(unknown_choice("function", name, names));
}

}  // namespace rooftile::expressions
