#pragma once

#include <unordered_map>

#include "readers/compiled/assembly/ptx_text.h"

namespace rooftile::compiled::ptx {

inline constexpr Type predicate{Type::Kind::unsigned_integer, 1};

// What the rules for instructions work with: the instruction in hand, and the statement it becomes.
class Translator {
 public:
  using Rule = void (*)(Translator&);
  using Rules = std::unordered_map<std::string_view, Rule>;

  Translator(const Entry& entry, const std::string& name);
  Listing translate() &&;

  [[nodiscard]] const Instruction& instruction() const { return *instruction_; }
  [[nodiscard]] bool has(std::string_view modifier) const { return instruction_->has(modifier); }
  [[nodiscard]] std::size_t operands() const { return instruction_->operands.size(); }
  [[nodiscard]] const Term& term(std::size_t index) const;
  // The types among the modifiers. One that no calculation has, such as f16, is a real of its size.
  [[nodiscard]] std::vector<Type> types() const;
  [[nodiscard]] Type type() const;
  Statement& statement() { return listing_.statements.back(); }
  // For what must happen after the effect.
  void begin_statement();

  [[nodiscard]] bool is_predicate(Operand operand) const {
    return predicates_.contains(operand.reg);
  }
  Operand value(const Term& term);
  Operand input(std::size_t index) { return value(term(index)); }
  // The operand itself, or the items of a list.
  std::vector<Operand> inputs(std::size_t index);
  std::vector<Register> outputs(std::size_t index);
  // An address's base, without the offset that `offset` gives.
  Operand base(std::size_t index);
  [[nodiscard]] Word offset(std::size_t index) const;
  Operand address(std::size_t index);
  std::vector<std::size_t> targets(std::size_t index) const;

  // A step on the way to a result.
  Operand work_out(Function function, Type type, Operand a, Operand b = {}, Operand c = {});
  // Writes a register, under the instruction's guard.
  void assign(Register to, Function function, Type type, Operand a, Operand b = {}, Operand c = {});
  void result(Function function, Type type, Operand a, Operand b = {}, Operand c = {});
  // The first operand's registers get unknown values, which depend on all the other operands.
  void unknown_result();
  // Operands from `first` on are read, though no calculation takes them.
  void read_from(std::size_t first);

  void warn(const std::string& warning);
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse_as_unknown() const;

 private:
  template <class Has>
  [[nodiscard]] int scope_with(int scope, Has has) const;
  [[nodiscard]] std::optional<std::pair<int, std::string_view>> variable_named(
      std::string_view name, int scope) const;
  void place_variables();
  void place_variables_in(const Term& term, int scope);
  Operand special_register(std::string_view name);
  Operand named(const Term& term);

  const Entry& entry_;
  Listing listing_;
  const Instruction* instruction_ = nullptr;
  std::map<std::pair<int, std::string_view>, Register> registers_;
  std::set<Register> predicates_;
  std::map<std::pair<int, std::string_view>, Word> addresses_;
  std::map<std::string_view, Word> space_ends_;
};

Translator::Rules arithmetic_rules();
Translator::Rules memory_rules();
Translator::Rules control_rules();
Translator::Rules matrix_rules();

}  // namespace rooftile::compiled::ptx
