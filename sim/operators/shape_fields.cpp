#include "sim/operators/shape_fields.h"

#include <fmt/format.h>

#include "base/schema/fields.h"

namespace rooftile {

using schema::Scenario;

bool has_field(const Scenario& fields, std::string_view name) {
  const Field* field = Scenario::descriptor()->FindFieldByName(std::string(name));
  return field->is_repeated() ? Scenario::GetReflection()->FieldSize(fields, field) > 0
                              : Scenario::GetReflection()->HasField(fields, field);
}

void default_to(Scenario& fields, std::string_view name, const std::string& value) {
  if (!has_field(fields, name)) set_field(fields, name, value, "");
}

void require_even_groups(const Scenario& fields) {
  if (fields.heads() % fields.kv_heads() == 0) return;
  throw InputError(
      "--kv-heads",
      fmt::format(
          "{} does not divide the {} query heads; each KV head serves the same number of them",
          fields.kv_heads(), fields.heads()));
}

Precision precision_in(const Scenario& fields) {
  Precision precision = parse_precision(fields.dtype());
  if (fields.has_weight_dtype()) precision.weight = parse_dtype(fields.weight_dtype());
  if (fields.has_activation_dtype()) precision.activation = parse_dtype(fields.activation_dtype());
  return precision;
}

Precision read_precision(Scenario& fields) {
  const Precision precision = precision_in(fields);
  fields.set_weight_dtype(std::string(name_of(precision.weight)));
  fields.set_activation_dtype(std::string(name_of(precision.activation)));
  return precision;
}

// `dtype` alone would leave mxfp4's activations to the library, and it has no int4.
void write_precision(const Precision& precision, Scenario& fields) {
  const std::string weight(name_of(precision.weight));
  if (precision.weight != DType::int4 && precision.weight != DType::mxfp4 &&
      parse_precision(weight) == precision)
    return fields.set_dtype(weight);
  fields.set_dtype(std::string(name_of(precision.result)));
  fields.set_weight_dtype(weight);
  fields.set_activation_dtype(std::string(name_of(precision.activation)));
}

}  // namespace rooftile
