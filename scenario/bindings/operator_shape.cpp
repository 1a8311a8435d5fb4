#include "scenario/bindings/operator_shape.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/schema/fields.h"
#include "base/text/text.h"
#include "sim/operators/experts/routing.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

using expressions::List;
using expressions::Value;
using schema::Scenario;

const Field& field_named(const std::string& name) {
  return *Scenario::descriptor()->FindFieldByName(name);
}

Value value_in(const Scenario& fields, const Field& field) {
  if (field.cpp_type() == Field::CPPTYPE_BOOL)
    return static_cast<Count>(Scenario::GetReflection()->GetBool(fields, &field));
  if (field.cpp_type() == Field::CPPTYPE_INT64)
    return Scenario::GetReflection()->GetInt64(fields, &field);
  return value_text(fields, field, -1, 0);
}

// An operator's reader leaves these unset, and their defaults are not 0.
void state_silent_defaults(Scenario& fields) {
  for (const auto& [name, value] : {std::pair{"causal", "true"},
                                    {"kv_cache", "true"},
                                    {"input_overlap", "1"},
                                    {"attention", "flash"}})
    default_to(fields, name, value);
}

bool differs_without(const std::string& name, Scenario fields, const Operator& op) {
  Scenario::GetReflection()->ClearField(&fields, &field_named(name));
  return read_operator(fields) != op;
}

List lengths_of(const Attention& op) {
  const Count sequences = std::max<Count>(1, std::ssize(op.lengths));
  if (product(op.batch, sequences) > as_double(expressions::longest_list))
    throw InputError(fmt::format("lengths has over {} items", expressions::longest_list));
  List all;
  const List once = op.lengths.empty() ? List{op.tokens} : op.lengths;
  for (Count copy = 0; copy < op.batch; ++copy) all.insert(all.end(), once.begin(), once.end());
  return all;
}

List expert_tokens_of(const Experts& op) {
  List tokens = expert_loads(op).tokens;
  tokens.resize(std::max<Count>(std::ssize(tokens), op.experts / op.ep));
  return tokens;
}

}  // namespace

OperatorShape::OperatorShape(const Operator& op, const Machine& machine) : operator_(op) {
  Scenario written;
  write_operator(op, written);
  name_ = written.op();
  std::vector<std::string> parts;
  for (const FieldValue& value : list_fields(written)) {
    if (value.path != "op") parts.push_back(value.path + " " + value.text);
  }
  text_ = fmt::format("{} with {}", name_, fmt::join(parts, ", "));

  const Signature& signature = signature_of(name_);
  for (const std::string& name : fields_in({signature.options, "dtype"})) {
    if (has_field(written, name) && differs_without(name, written, op)) variations_.insert(name);
  }
  Scenario full = written;
  read_operator(full);
  state_silent_defaults(full);
  for (const std::string& name : fields_in({signature.needs, signature.options, "dtype"})) {
    const Field& field = field_named(name);
    values_[name] = field.is_repeated() ? List() : value_in(full, field);
    for (const std::string& choice : rules_of(field).choices()) values_[choice] = choice;
  }
  for (int format = 0; format < dtype_count; ++format) {
    const std::string word(name_of(static_cast<DType>(format)));
    values_[word] = word;
  }
  values_["sms"] = machine.device.sm.count;
  values_["target"] = machine.device.target;
  values_["page_tokens"] = machine.stack.serving.page_tokens;
  adapt_to_kind();
}

void OperatorShape::adapt_to_kind() {
  if (const auto* attention = std::get_if<Attention>(&operator_)) {
    values_[attention->pass == AttentionPass::decode ? "context" : "seq"] = attention->tokens;
    values_["value_dim"] = attention->value_width();
    // The stack's own pass fills the cache, before the bound kernel.
    variations_.erase("kv_cache");
    if (!attention->lengths.empty()) {
      values_["batch"] = attention->batch * std::ssize(attention->lengths);
      variations_.insert("lengths");
    }
  } else if (const auto* gemm = std::get_if<Gemm>(&operator_)) {
    variations_.erase("promotes_sums");  // a kernel sums as its code does
    // Without narrow_input such a product quantises its input, so neither case is the plain one.
    const Precision& precision = gemm->precision;
    if (size_of(precision.activation) < std::min(size_of(precision.result), Bytes(2))) {
      variations_.insert("narrow_input");
    } else {
      variations_.erase("narrow_input");
    }
  } else if (std::holds_alternative<Experts>(operator_)) {
    values_["expert_tokens"] = List();
  }
}

OperatorShape OperatorShape::smallest(const std::string& name, const Machine& machine) {
  const Signature& signature = signature_of(name);
  Scenario fields;
  fields.set_op(name);
  for (const std::string& need : split(signature.needs, ' '))
    default_to(fields, need.substr(0, need.find('|')), "1");
  const Operator op = read_operator(fields);
  if (family_of(op) == KernelFamily::communication)
    throw InputError(fmt::format("{} is communication, which cannot be bound", signature.name));
  OperatorShape shape(op, machine);
  if (shape.op() != signature.name) {
    throw InputError(
        fmt::format("{} is another way to write {}, so bind that one", signature.name, shape.op()));
  }
  return shape;
}

std::vector<std::string> OperatorShape::names() const {
  std::vector<std::string> all;
  all.reserve(values_.size());
  for (const auto& [name, value] : values_) all.push_back(name);
  return all;
}

// The lists are made only for a binding that asks for them.
Value OperatorShape::value_of(const std::string& name) const {
  if (name == "lengths") return lengths_of(std::get<Attention>(operator_));
  if (name == "expert_tokens") return expert_tokens_of(std::get<Experts>(operator_));
  return values_.at(name);
}

bool is_format_field(std::string_view name) { return name.ends_with("dtype"); }

}  // namespace rooftile
