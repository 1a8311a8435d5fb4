#pragma once

#include <bitset>

#include "readers/compiled/assembly/amdgcn_syntax.h"

// Writes the statements of AMD's instructions, and keeps the wavefront's registers and masks.
//
// A pair of scalar registers may hold a number or a mask with a bit for each lane. A mask is kept
// both ways: as two numbers, and as a register in which each thread has its own bit. Whichever no
// later instruction reads is never evaluated, and one unknown lane does not spoil the others' bits.
namespace rooftile::compiled::amdgcn {

inline constexpr Type bit{Type::Kind::unsigned_integer, 1};

class Builder;

// An operand with the type that it is read as. Each operator appends a calculation, whose type is
// that of the left side.
struct Value {
  Builder* builder = nullptr;
  Operand operand;
  Type type;

  [[nodiscard]] Value as(Type other) const { return {builder, operand, other}; }
  [[nodiscard]] Value with(Word number) const { return {builder, constant(number), type}; }
  [[nodiscard]] bool is_constant() const { return operand.reg == no_register; }
  [[nodiscard]] bool is(Word number) const { return is_constant() && operand.constant == number; }
};

// The right side of an operator.
struct Input {
  Operand operand;

  Input(Word number = 0) : operand(constant(number)) {}
  Input(const Value& value) : operand(value.operand) {}
};

Value apply(Function function, Value a, Input b = {}, Input c = {});
inline Value operator+(Value a, Input b) { return apply(Function::add, a, b); }
inline Value operator-(Value a, Input b) { return apply(Function::subtract, a, b); }
inline Value operator*(Value a, Input b) { return apply(Function::multiply, a, b); }
inline Value operator&(Value a, Input b) { return apply(Function::bit_and, a, b); }
inline Value operator|(Value a, Input b) { return apply(Function::bit_or, a, b); }
inline Value operator^(Value a, Input b) { return apply(Function::bit_xor, a, b); }
inline Value operator<<(Value a, Input b) { return apply(Function::shift_left, a, b); }
inline Value operator>>(Value a, Input b) { return apply(Function::shift_right, a, b); }
Value operator~(Value a);
inline Value equal(Value a, Input b) { return apply(Function::equal, a, b).as(bit); }
inline Value unequal(Value a, Input b) { return apply(Function::not_equal, a, b).as(bit); }
inline Value less(Value a, Input b) { return apply(Function::less, a, b).as(bit); }
inline Value least(Value a, Input b) { return apply(Function::minimum, a, b); }
inline Value greatest(Value a, Input b) { return apply(Function::maximum, a, b); }
inline Value select(Value when, Value a, Input b) { return apply(Function::select, a, b, when); }
inline Value shuffle(Value a, Input lane) { return apply(Function::shuffle, a, lane); }
inline Value ballot(Value a) { return apply(Function::ballot, a.as(u64)); }
inline Value extract(Value a, Input from, Input bits) {
  return apply(Function::extract, a, from, bits);
}
// Extends the sign of a signed value, and zeros otherwise.
Value widen(Value a, Type to);

// What is certain before an instruction, whichever way led there. Pairs go by their first register.
struct Facts {
  std::bitset<first_vector> has_bits;  // the threads' own bits are up to date
  std::bitset<first_vector> full;      // every lane is set
  // The pair was saved by an `if` that all lanes entered, so merging it into exec makes that full.
  std::bitset<first_vector> rejoins_all;
  std::bitset<register_limit> out_of_range;  // holds the offset with which Triton masks a buffer

  // Keeps what `other` says too, and returns whether that lost anything.
  bool meet(const Facts& other);
};

class Builder {
 public:
  // `vector_weight` is what one instruction of the vector ALU counts for in an Issue.
  Builder(Listing& listing, double vector_weight);

  Facts facts;

  // An instruction is one statement, and one more for each call of `follow`. Values last until the
  // next instruction.
  void begin(const Instruction& instruction);
  void follow();
  Statement& statement() { return statements_.back(); }
  std::vector<Statement> take_statements();
  void issue_vector(bool is_integer);

  Value number(Word value, Type type = u32) { return {this, constant(value), type}; }
  Value preset(Register reg) { return {this, in(reg), u32}; }
  Value lane() { return preset(lane_index); }
  Value scc() { return {this, in(scc_), bit}; }
  Value calculate(Function function, Type type, std::array<Operand, 3> inputs);

  Value read(int reg);
  // One of the argument's 32-bit parts.
  Value part(const Argument& argument, int index);
  // With its sign modifiers.
  Value read(const Argument& argument, Type type);
  // The thread's own bit.
  Value mask(const Argument& argument);
  // The thread's bit of exec.
  Value active();

  // A vector register changes only in the active lanes, or in those of `lanes`.
  void write(int reg, Value value, std::optional<Value> lanes = {});
  // A 64-bit value goes to a pair.
  void write(const Argument& argument, Value value, std::optional<Value> lanes = {});
  void write_scc(Value value) { assign(scc_, value, constant(1)); }
  void write_mask(const Argument& argument, Value bits);
  // For a pair that has just been written as a number.
  void write_bits(const Argument& argument, Value bits);
  // Makes the argument's registers an unknown function of the statement's `reads`.
  void write_unknown(const Argument& argument, std::optional<Value> lanes = {});
  // The argument's registers, for a load to fill.
  std::vector<Operand> fill(const Argument& argument);
  void note_read(const Argument& argument);

 private:
  Value temporary(Type type);
  Register lazily(Register& reg);
  Register overwrite(int reg);
  Operand guard_for(int reg, std::optional<Value> lanes);
  void assign(Register result, Value value, Operand guard);
  void fuse_moves(Statement& statement) const;

  Listing& listing_;
  double vector_weight_;
  Register scc_;
  std::vector<Register> registers_;
  std::vector<Register> bits_;  // of each scalar pair
  std::vector<Register> temporaries_;
  std::size_t temporaries_used_ = 0;
  std::vector<Statement> statements_;
};

// The argument, after a check that it is `count` registers, or any number of them for 0.
Argument registers(const Argument& argument, int count = 0);

}  // namespace rooftile::compiled::amdgcn
