#include "readers/compiled/assembly/amdgcn_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/error.h"

namespace rooftile::compiled::amdgcn {
namespace {

constexpr Word ones(int bits) { return ~Word{0} >> (64 - bits); }

// Triton's buffers end just before this offset.
constexpr Word out_of_range = 0x80000000;

bool is_scalar_pair(const Argument& argument) {
  return argument.kind == Argument::Kind::registers && argument.count == 2 &&
         argument.first < first_vector && argument.first % 2 == 0;
}

int scalar_pair(const Argument& argument) {
  if (!is_scalar_pair(argument)) throw InputError("a mask needs a pair of scalar registers");
  return argument.first;
}

// The identities that spare the evaluator most of its shift counts, offsets and full masks.
std::optional<Value> simplify(Function function, Value a, Value b) {
  if (a.type.kind == Type::Kind::real) return std::nullopt;
  const Word all = ones(a.type.bits);
  if (function == Function::bit_and) {
    if (a.is_constant() && b.is_constant()) return a.with(a.operand.constant & b.operand.constant);
    if (a.type.bits == 1 && (a.is(1) || b.is(1))) return a.is(1) ? b : a;
  }
  if (function == Function::bit_or && (a.is(all) || b.is(all))) return a.with(all);
  if (function == Function::add && a.is_constant() && b.is_constant()) {
    return a.with((a.operand.constant + b.operand.constant) & all);
  }
  if (function == Function::bit_xor && a.is_constant() && b.is_constant()) {
    return a.with((a.operand.constant ^ b.operand.constant) & all);
  }
  if (function == Function::reverse_bits && a.is(1)) return a.with(all - (all >> 1));
  const bool adds_nothing = function == Function::add || function == Function::shift_left;
  if (adds_nothing && b.is(0) && a.type.bits >= 32) return a;
  return std::nullopt;
}

}  // namespace

Value apply(Function function, Value a, Input b, Input c) {
  if (const auto simpler = simplify(function, a, {a.builder, b.operand, a.type})) return *simpler;
  return a.builder->calculate(function, a.type, {a.operand, b.operand, c.operand});
}

Value operator~(Value a) { return a ^ ones(a.type.bits); }

Value widen(Value a, Type to) {
  if (a.type.kind != Type::Kind::signed_integer && a.type.bits >= 32) return a.as(to);
  if (to.bits > 32) return apply(Function::extend, a).as(to);
  return extract(a.as({a.type.kind, 32}), 0, a.type.bits).as(to);
}

bool Facts::meet(const Facts& other) {
  bool lost = false;
  const auto keep = [&](auto& mine, const auto& theirs) {
    lost = lost || (mine & ~theirs).any();
    mine &= theirs;
  };
  keep(has_bits, other.has_bits);
  keep(full, other.full);
  keep(rejoins_all, other.rejoins_all);
  keep(out_of_range, other.out_of_range);
  return lost;
}

Argument registers(const Argument& argument, int count) {
  if (argument.kind != Argument::Kind::registers) throw InputError("an operand needs a register");
  if (count != 0 && argument.count != count) {
    throw InputError(fmt::format("an operand has {} registers for {}", argument.count, count));
  }
  return argument;
}

Builder::Builder(Listing& listing, double vector_weight)
    : listing_(listing),
      vector_weight_(vector_weight),
      scc_(listing.new_register()),
      registers_(register_limit, no_register),
      bits_(first_vector, no_register) {}

void Builder::begin(const Instruction& instruction) {
  temporaries_used_ = 0;
  Statement& added = statements_.emplace_back();
  added.name = instruction.name;
  added.text_line = instruction.text_line;
  added.place = instruction.place;
}

void Builder::follow() {
  Statement next;
  next.name = statement().name;
  next.text_line = statement().text_line;
  next.place = statement().place;
  statements_.push_back(std::move(next));
}

std::vector<Statement> Builder::take_statements() {
  for (Statement& statement : statements_) {
    if (std::holds_alternative<std::monostate>(statement.effect)) fuse_moves(statement);
  }
  return std::exchange(statements_, {});
}

// Lets a calculation write straight to the register that its temporary would only be moved to.
void Builder::fuse_moves(Statement& statement) const {
  std::vector<Calculation>& all = statement.calculations;
  for (std::size_t at = 1; at < all.size(); ++at) {
    const Calculation move = all[at];
    Calculation& before = all[at - 1];
    if (move.function != Function::move || move.inputs[0].reg != before.result) continue;
    const bool is_local = before.function != Function::extend && before.type.bits <= 32 &&
                          before.function < Function::shuffle;
    const auto reads_it = [&](const Calculation& later) {
      return later.guard.reg == before.result ||
             std::ranges::count(later.inputs, before.result, &Operand::reg) > 0;
    };
    const auto after = all.begin() + static_cast<std::ptrdiff_t>(at);
    if (!is_local || std::ranges::count(temporaries_, before.result) == 0 ||
        move.guard.reg == before.result || std::any_of(after + 1, all.end(), reads_it)) {
      continue;
    }
    before.result = move.result;
    before.guard = move.guard;
    all.erase(after);
  }
}

void Builder::issue_vector(bool is_integer) {
  (is_integer ? statement().issue.integer : statement().issue.vector) += vector_weight_;
}

Register Builder::lazily(Register& reg) {
  if (reg == no_register) reg = listing_.new_register();
  return reg;
}

Value Builder::temporary(Type type) {
  if (temporaries_used_ == temporaries_.size()) temporaries_.push_back(listing_.new_register());
  return {this, in(temporaries_[temporaries_used_++]), type};
}

Value Builder::calculate(Function function, Type type, std::array<Operand, 3> inputs) {
  const Value result = temporary(type);
  statement().calculations.push_back({function, type, result.operand.reg, inputs});
  return result;
}

Value Builder::read(int reg) {
  if (reg == exec || reg == exec + 1) {
    return extract(ballot(active()), reg == exec ? 0 : 32, 32).as(u32);
  }
  return preset(lazily(registers_[reg]));
}

Value Builder::part(const Argument& argument, int index) {
  switch (argument.kind) {
    case Argument::Kind::registers:
      return index < argument.count ? read(argument.first + index) : number(0);
    case Argument::Kind::number:
      return number(index == 0 ? argument.narrow : argument.wide >> 32);
    default:
      // A symbol is an offset from the program counter, which stands for all the module's data.
      return number(0);
  }
}

Value Builder::read(const Argument& argument, Type type) {
  Value value = part(argument, 0).as({Type::Kind::unsigned_integer, type.bits});
  if (argument.kind == Argument::Kind::number) {
    value = value.with(type.bits == 64 ? argument.wide : argument.narrow & ones(type.bits));
  } else if (type.bits == 64 && argument.count > 1) {
    value = apply(Function::multiply_add, part(argument, 1).as(u64), Word{1} << 32, value);
  }
  const Word sign = Word{1} << (type.bits - 1);
  if (argument.absolute) value = value & (sign - 1);
  if (argument.negated) value = value ^ sign;
  return value.as(type);
}

Value Builder::mask(const Argument& argument) {
  if (is_scalar_pair(argument)) {
    if (facts.full[argument.first]) return number(1, bit);
    if (argument.first == exec || facts.has_bits[argument.first]) {
      return preset(lazily(bits_[argument.first])).as(bit);
    }
  }
  const Value lanes = read(argument, u64);
  if (lanes.is(0) || lanes.is(~Word{0})) return number(lanes.operand.constant & 1, bit);
  return extract(lanes, lane(), 1).as(bit);
}

Value Builder::active() { return mask({.first = exec, .count = 2}); }

Register Builder::overwrite(int reg) {
  if (reg == exec || reg == exec + 1) throw InputError("exec can only be written as a whole mask");
  if (reg < first_vector) {
    const int pair = reg - reg % 2;
    facts.has_bits[pair] = facts.full[pair] = facts.rejoins_all[pair] = false;
  }
  facts.out_of_range[reg] = false;
  return lazily(registers_[reg]);
}

Operand Builder::guard_for(int reg, std::optional<Value> lanes) {
  if (lanes) return lanes->operand;
  return reg < first_vector ? constant(1) : active().operand;
}

void Builder::assign(Register result, Value value, Operand guard) {
  statement().calculations.push_back({Function::move, u32, result, {value.operand}, guard});
}

void Builder::write(int reg, Value value, std::optional<Value> lanes) {
  assign(overwrite(reg), value, guard_for(reg, lanes));
  facts.out_of_range[reg] = value.is(out_of_range);
}

void Builder::write(const Argument& argument, Value value, std::optional<Value> lanes) {
  if (value.type.bits == 64) {
    const Value high = value.as(u64) >> 32;
    write(registers(argument, 2).first, value, lanes);
    write(argument.first + 1, high, lanes);
  } else {
    write(registers(argument, 1).first, value, lanes);
  }
}

void Builder::write_mask(const Argument& argument, Value bits) {
  if (scalar_pair(argument) != exec) write(argument, ballot(bits));
  write_bits(argument, bits);
}

void Builder::write_bits(const Argument& argument, Value bits) {
  const int pair = scalar_pair(argument);
  assign(lazily(bits_[pair]), bits, constant(1));
  facts.has_bits[pair] = true;
  facts.full[pair] = bits.is(1);
}

void Builder::write_unknown(const Argument& argument, std::optional<Value> lanes) {
  for (int reg = registers(argument).first; reg < argument.first + argument.count; ++reg) {
    statement().calculations.push_back(
        {Function::unknown, u32, overwrite(reg), {}, guard_for(reg, lanes)});
  }
}

std::vector<Operand> Builder::fill(const Argument& argument) {
  std::vector<Operand> data;
  for (int reg = registers(argument).first; reg < argument.first + argument.count; ++reg) {
    data.push_back(in(overwrite(reg)));
  }
  return data;
}

void Builder::note_read(const Argument& argument) {
  for (int index = 0; index < argument.count; ++index) {
    const Register reg = part(argument, index).operand.reg;
    statement().reads.push_back(reg);
  }
}

}  // namespace rooftile::compiled::amdgcn
