#include "readers/compiled/assembly/ptx.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/ptx_translator.h"

namespace rooftile::compiled {
namespace ptx {
namespace {

// The driver keeps the start of shared memory for itself, so no variable's address is 0.
constexpr Word first_shared_address = 1024;

Word aligned(Word address, Word alignment) {
  return (address + alignment - 1) / alignment * alignment;
}

const Translator::Rules& all_rules() {
  static const Translator::Rules rules = [] {
    Translator::Rules all = arithmetic_rules();
    all.merge(memory_rules());
    all.merge(control_rules());
    all.merge(matrix_rules());
    return all;
  }();
  return rules;
}

std::optional<Type> type_named(std::string_view name) {
  using Kind = Type::Kind;
  static const std::unordered_map<std::string_view, int> other_reals = {
      {"f16x2", 16}, {"bf16", 16},   {"bf16x2", 16}, {"tf32", 19},  {"f32x2", 64}, {"e4m3", 8},
      {"e5m2", 8},   {"e4m3x2", 8},  {"e5m2x2", 8},  {"e2m1x2", 4}, {"e2m3x2", 6}, {"e3m2x2", 6},
      {"e2m1", 4},   {"ue8m0x2", 8}, {"s16x2", 16},  {"u16x2", 16}, {"e2m3", 6},   {"e3m2", 6},
      {"e4m3x4", 8}, {"e5m2x4", 8},  {"e2m1x4", 4}};
  if (name == "pred") return predicate;
  if (const auto found = other_reals.find(name); found != other_reals.end())
    return Type{Kind::real, static_cast<std::uint8_t>(found->second)};
  if (name.size() < 2 || !contains("busf", name.substr(0, 1))) return std::nullopt;
  std::uint8_t bits = 0;
  const char* const end = name.data() + name.size();
  if (std::from_chars(name.data() + 1, end, bits).ptr != end || bits == 0 || bits > 128)
    return std::nullopt;
  return Type{name[0] == 'f'   ? Kind::real
              : name[0] == 's' ? Kind::signed_integer
                               : Kind::unsigned_integer,
              bits};
}

}  // namespace

Translator::Translator(const Entry& entry, const std::string& name)
    : entry_(entry), listing_{.entry = name, .cluster = entry.cluster, .has_integer_pipe = true} {}

Listing Translator::translate() && {
  place_variables();
  for (const auto& [number, file] : entry_.files) listing_.files.push_back(file);
  std::vector<std::size_t> starts;
  for (const Instruction& instruction : entry_.instructions) {
    instruction_ = &instruction;
    starts.push_back(listing_.statements.size());
    begin_statement();
    const auto rule = all_rules().find(instruction.name);
    if (rule == all_rules().end()) refuse_as_unknown();
    rule->second(*this);
  }
  starts.push_back(listing_.statements.size());
  listing_.statements.push_back({.name = "exit", .effect = Exit()});
  for (Statement& each : listing_.statements) {
    if (auto* branch = std::get_if<Branch>(&each.effect)) {
      for (std::size_t& target : branch->targets) target = starts[target];
    }
  }
  return std::move(listing_);
}

void Translator::begin_statement() {
  const Instruction& from = *instruction_;
  Statement next{.name = std::string(from.text), .text_line = from.text_line};
  if (const auto file = entry_.files.find(from.place.file);
      file != entry_.files.end() && from.place.line > 0) {
    next.place = {static_cast<int>(std::distance(entry_.files.begin(), file)), from.place.line};
  } else if (!listing_.statements.empty()) {
    next.place = statement().place;
  }
  listing_.statements.push_back(std::move(next));
  if (from.guard) statement().guard = value(*from.guard);
}

template <class Has>
int Translator::scope_with(int scope, Has has) const {
  while (scope >= 0 && !has(entry_.scopes[scope])) scope = entry_.scopes[scope].parent;
  return scope;
}

std::optional<std::pair<int, std::string_view>> Translator::variable_named(std::string_view name,
                                                                           int scope) const {
  scope = scope_with(scope, [&](const Scope& s) { return s.variables.contains(name); });
  return scope < 0 ? std::nullopt : std::optional(std::pair{scope, name});
}

void Translator::place_variables_in(const Term& term, int scope) {
  for (const Term& item : term.items) place_variables_in(item, scope);
  if (term.kind != Term::Kind::name) return;
  const auto key = variable_named(term.name, scope);
  if (!key || addresses_.contains(*key)) return;
  const Variable& variable = entry_.scopes[key->first].variables.at(term.name);
  Word& end = space_ends_[variable.space == "global" ? "const" : variable.space];
  end = aligned(end, variable.alignment);
  addresses_[*key] = end + (variable.space == "global" ? constant_window : 0);
  if (!variable.initial.empty()) listing_.tables[end] = variable.initial;
  end += variable.bytes;
}

// Only the variables that the entry uses take room, and dynamic shared memory follows them.
void Translator::place_variables() {
  space_ends_["shared"] = first_shared_address;
  const std::map<std::string_view, Variable>& of_module = entry_.scopes.front().variables;
  for (const std::string_view name : entry_.parameters) {
    place_variables_in({.kind = Term::Kind::name, .name = name}, 0);
    listing_.parameters.push_back({addresses_.at({0, name}), of_module.at(name).bytes});
  }
  for (const Instruction& instruction : entry_.instructions) {
    for (const Term& term : instruction.operands) place_variables_in(term, instruction.scope);
  }
  const Word end = space_ends_["shared"];
  listing_.static_shared = Bytes(as_double(end - first_shared_address));
  for (auto& [key, address] : addresses_) {
    const Variable& variable = entry_.scopes[key.first].variables.at(key.second);
    if (variable.space == "shared" && variable.bytes == 0)
      address = aligned(end, variable.alignment);
  }
}

const Term& Translator::term(std::size_t index) const {
  if (index >= operands()) refuse(in_quotes(instruction_->text) + " lacks an operand");
  return instruction_->operands[index];
}

std::vector<Type> Translator::types() const {
  std::vector<Type> found;
  for (const std::string_view modifier : instruction_->modifiers) {
    if (const std::optional<Type> type = type_named(modifier)) found.push_back(*type);
  }
  if (found.empty()) refuse_as_unknown();
  return found;
}

Type Translator::type() const { return types().back(); }

Operand Translator::special_register(std::string_view name) {
  static const std::unordered_map<std::string_view, Register> presets = {
      {"%tid", thread_index},
      {"%ntid", block_size},
      {"%ctaid", block_index},
      {"%nctaid", grid_size},
      {"%cluster_nctaid", cluster_size},
      {"%cluster_ctaid", index_in_cluster},
      {"%laneid", lane_index},
      {"%warpid", warp_index},
      {"%nsmid", sm_count},
      {"%dynamic_smem_size", dynamic_shared_bytes}};
  const std::string_view stem = name.substr(0, name.find('.'));
  const Register axis = name.ends_with(".y") ? 1 : name.ends_with(".z") ? 2 : 0;
  if (const auto found = presets.find(stem); found != presets.end())
    return in(found->second + (found->second < lane_index ? axis : 0));
  if (stem == "%clusterid" || stem == "%nclusterid") {
    return work_out(Function::divide, u32, in((stem[1] == 'n' ? grid_size : block_index) + axis),
                    in(cluster_size + axis));
  }
  if (name == "%cluster_ctarank" || name == "%cluster_nctarank") {
    const bool all = name == "%cluster_nctarank";
    Operand rank = in((all ? cluster_size : index_in_cluster) + 2);
    for (const Register inner : {1, 0}) {
      rank = work_out(Function::multiply_add, u32, rank, in(cluster_size + inner),
                      all ? constant(0) : in(index_in_cluster + inner));
    }
    return rank;
  }
  if (name.starts_with("%lanemask_")) {
    const Operand own = work_out(Function::shift_left, u32, constant(1), in(lane_index));
    if (name.ends_with("eq")) return own;
    Operand below = work_out(Function::subtract, u32, own, constant(1));
    if (name.ends_with("le") || name.ends_with("gt"))
      below = work_out(Function::bit_or, u32, below, own);
    return work_out(Function::bit_xor, u32, below, constant(contains(name, "_g") ? ~Word{0} : 0));
  }
  if (name == "WARP_SZ") return constant(listing_.warp_size);
  // Clocks, the SM's number and the addresses of functions.
  return work_out(Function::unknown, u64, {});
}

Operand Translator::named(const Term& term) {
  const std::string_view name = term.name;
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view family = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
  const int scope = scope_with(instruction_->scope, [&](const Scope& s) {
    return s.registers.contains(stem) || s.registers.contains(family);
  });
  if (scope < 0 && name != "_") {
    const auto variable = variable_named(name, instruction_->scope);
    return variable ? constant(addresses_.at(*variable)) : special_register(name);
  }
  const auto [known, fresh] = registers_.try_emplace({scope, name}, listing_.register_count);
  if (!fresh) return in(known->second);
  listing_.new_register();
  if (scope >= 0) {
    const auto& declared = entry_.scopes[scope].registers;
    if (declared.at(declared.contains(stem) ? stem : family)) predicates_.insert(known->second);
  }
  return in(known->second);
}

Operand Translator::value(const Term& term) {
  if (term.kind == Term::Kind::number) return constant(term.number);
  if (term.kind != Term::Kind::name) refuse(in_quotes(instruction_->text) + " has a wrong operand");
  const Operand own = named(term);
  if (term.negated) return work_out(Function::bit_xor, predicate, own, constant(1));
  if (own.reg == no_register) return constant(own.constant + term.number);
  return term.number == 0 ? own : work_out(Function::add, u64, own, constant(term.number));
}

std::vector<Operand> Translator::inputs(std::size_t index) {
  if (term(index).kind != Term::Kind::list) return {input(index)};
  std::vector<Operand> values;
  for (const Term& item : term(index).items) values.push_back(value(item));
  if (values.empty()) refuse(in_quotes(instruction_->text) + " has an empty list");
  return values;
}

std::vector<Register> Translator::outputs(std::size_t index) {
  std::vector<Register> registers;
  for (const Operand& operand : inputs(index)) {
    if (operand.reg < preset_count) refuse(in_quotes(instruction_->text) + " writes no register");
    registers.push_back(operand.reg);
  }
  return registers;
}

Operand Translator::base(std::size_t index) {
  if (term(index).kind != Term::Kind::address) return input(index);
  Term plain = term(index).items.front();
  plain.number = 0;
  return value(plain);
}

Word Translator::offset(std::size_t index) const {
  return term(index).kind == Term::Kind::address ? term(index).items.front().number : 0;
}

Operand Translator::address(std::size_t index) {
  return term(index).kind == Term::Kind::address ? value(term(index).items.front()) : input(index);
}

std::vector<std::size_t> Translator::targets(std::size_t index) const {
  const auto scope_of = [&](std::string_view label) -> const Scope& {
    const int scope =
        scope_with(instruction_->scope, [&](const Scope& s) { return s.labels.contains(label); });
    if (scope < 0) refuse("there is no label " + in_quotes(label));
    return entry_.scopes[scope];
  };
  const std::string_view name = term(index).name;
  const auto& lists = scope_of(name).target_lists;
  std::vector<std::size_t> found;
  for (const std::string_view label : lists.contains(name) ? lists.at(name) : std::vector{name})
    found.push_back(scope_of(label).labels.at(label));
  return found;
}

Operand Translator::work_out(Function function, Type type, Operand a, Operand b, Operand c) {
  const Register to = listing_.new_register();
  statement().calculations.push_back({function, type, to, {a, b, c}});
  return in(to);
}

void Translator::assign(Register to, Function function, Type type, Operand a, Operand b,
                        Operand c) {
  statement().calculations.push_back({function, type, to, {a, b, c}, statement().guard});
}

void Translator::result(Function function, Type type, Operand a, Operand b, Operand c) {
  assign(outputs(0).front(), function, type, a, b, c);
}

void Translator::read_from(std::size_t first) {
  for (std::size_t index = first; index < operands(); ++index) {
    const bool is_address = term(index).kind == Term::Kind::address;
    for (const Operand& operand : is_address ? std::vector{base(index)} : inputs(index)) {
      if (operand.reg != no_register) statement().reads.push_back(operand.reg);
    }
  }
}

void Translator::unknown_result() {
  read_from(1);
  for (const Register to : outputs(0)) assign(to, Function::unknown, u64, {});
}

void Translator::warn(const std::string& warning) {
  if (std::ranges::count(listing_.warnings, warning) == 0) listing_.warnings.push_back(warning);
}

void Translator::refuse(const std::string& cause) const {
  throw InputError(listing_.where(listing_.statements.back()), cause);
}

void Translator::refuse_as_unknown() const {
  refuse("the PTX instruction " + in_quotes(instruction_->text) + " is not modelled");
}

}  // namespace ptx

Listing read_ptx(std::string_view text, const std::string& entry) {
  const ptx::Entry parsed = ptx::parse_entry(text, entry);
  return ptx::Translator(parsed, entry).translate();
}

}  // namespace rooftile::compiled
