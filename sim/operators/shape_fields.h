#pragma once

#include "base/core/error.h"
#include "base/schema/scenario.pb.h"
#include "sim/operators/definition.h"

// What the operators' readers and writers of scenario fields have in common.
namespace rooftile {

bool has_field(const schema::Scenario& fields, std::string_view name);
void default_to(schema::Scenario& fields, std::string_view name, const std::string& value);

// Refuses `kv_heads` that do not divide `heads`.
void require_even_groups(const schema::Scenario& fields);

// From `dtype`, with `weight_dtype` and `activation_dtype` where they are given.
Precision precision_in(const schema::Scenario& fields);
// The same, and it writes both of those.
Precision read_precision(schema::Scenario& fields);
void write_precision(const Precision& precision, schema::Scenario& fields);

// The value whose `name_of` is `name`. The schema has checked that there is one.
template <class Enum>
Enum choice_of(const std::string& name) {
  int index = 0;
  while (name_of(static_cast<Enum>(index)) != name) ++index;
  return static_cast<Enum>(index);
}

}  // namespace rooftile
