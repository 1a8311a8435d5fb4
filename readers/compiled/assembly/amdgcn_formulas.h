#pragma once

#include "readers/compiled/assembly/amdgcn_builder.h"

// What the scalar and vector ALUs calculate, by the stem of an instruction's name.
namespace rooftile::compiled::amdgcn {

struct Formula {
  std::size_t inputs = 0;
  Value (*of)(Value a, Value b, Value c) = nullptr;
  // The result's lower half needs only the inputs' lower halves. The compiler then often leaves
  // something else in the upper ones, which may be unknown.
  bool works_upwards = false;
};

// These give null for a stem that they do not know.
const Formula* integer_formula(std::string_view stem);
const Formula* real_formula(std::string_view stem);

// For the suffixes of integers and of f32, which are the types that are calculated.
std::optional<Type> type_named(std::string_view suffix);

// By a condition such as "lt" or "nge".
std::optional<Value> compare(std::string_view condition, Value a, Value b);

// The function of three inputs' bits whose truth table is given, with `a` as its highest index.
Value apply_truth_table(Word table, Value a, Value b, Value c);

// Writes a 64-bit result. `narrow` holds the lower halves of `inputs`.
void write_wide(Builder& builder, const Argument& result, const Formula& formula,
                const std::array<Value, 3>& inputs, const std::array<Value, 3>& narrow);

}  // namespace rooftile::compiled::amdgcn
