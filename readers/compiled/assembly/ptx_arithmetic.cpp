// PTX's instructions on registers.
#include <algorithm>

#include "readers/compiled/assembly/ptx_translator.h"

namespace rooftile::compiled::ptx {
namespace {

using enum Function;

constexpr Operand ones = constant(~Word{0});

bool is_real(Type type) { return type.kind == Type::Kind::real; }
bool is_calculated(Type type) { return is_real(type) ? type.bits == 32 : type.bits <= 64; }
Type bits_of(Type type) { return {Type::Kind::unsigned_integer, type.bits}; }

// Counts the instruction, and says whether its result is worked out; it is unknown otherwise.
bool begin(Translator& t, bool can_calculate = true) {
  const Type type = t.type();
  Issue& issue = t.statement().issue;
  (is_real(type) ? issue.vector : issue.integer) = type.bits > 32 ? 2 : 1;

  if (can_calculate && !t.has("sat") && !t.has("relu") &&
      std::ranges::all_of(t.types(), is_calculated))
    return true;
  t.unknown_result();
  return false;
}

void opaque(Translator& t) { begin(t, false); }

void transcendental(Translator& t) {
  opaque(t);
  t.statement().issue = {.special = 1};
}

template <Function F>
void unary(Translator& t) {
  if (begin(t)) t.result(F, t.type(), t.input(1));
}

template <Function F>
void binary(Translator& t) {
  if (begin(t, t.operands() == 3 && !t.has("abs"))) t.result(F, t.type(), t.input(1), t.input(2));
}

template <Function F>
void division(Translator& t) {
  binary<F>(t);
  t.statement().issue =
      is_real(t.type()) ? Issue{.vector = 4, .special = 1} : Issue{.integer = 16, .special = 3};
}

// The carry flag is not followed, so what takes a carry is unknown.
template <bool Adds>
void multiplication(Translator& t) {
  if (!begin(t)) return;
  Type type = t.type();
  Operand a = t.input(1);
  Operand b = t.input(2);
  const Operand c = Adds ? t.input(3) : Operand();
  if (t.has("hi")) return t.result(add, type, t.work_out(multiply_high, type, a, b), c);
  if (t.has("wide")) {
    a = t.work_out(extend, type, a);
    b = t.work_out(extend, type, b);
    type.bits = type.bits > 16 ? 64 : 32;
  }
  t.result(Adds ? multiply_add : multiply, type, a, b, c);
}

void negation(Translator& t) {
  if (begin(t)) t.result(subtract, t.type(), constant(0), t.input(1));
}

void magnitude(Translator& t) {
  if (!begin(t)) return;
  const Operand a = t.input(1);
  t.result(maximum, t.type(), a, t.work_out(subtract, t.type(), constant(0), a));
}

void reciprocal(Translator& t) {
  constexpr Word one = 0x3f800000;
  if (begin(t)) t.result(divide, f32, constant(one), t.input(1));
  t.statement().issue = {.special = 1};
}

// Wider than a Word, a register is unknown.
void move_bits(Translator& t) {
  const Type type = bits_of(t.type());
  const std::vector<Register> to = t.outputs(0);
  const std::vector<Operand> from = t.inputs(1);
  const Word part = type.bits / std::max(to.size(), from.size());
  if (type.bits > 64) return t.unknown_result();
  if (to.size() > 1) {
    for (Word i = 0; i < to.size(); ++i)
      t.assign(to[i], extract, type, from[0], constant(i * part), constant(part));
    return;
  }
  Operand whole = from.back();
  for (std::size_t i = from.size() - 1; i-- > 0;) {
    whole = t.work_out(bit_or, type, t.work_out(shift_left, type, whole, constant(part)),
                       t.work_out(extract, type, from[i], constant(0), constant(part)));
  }
  t.result(move, type, whole);
}

void conversion(Translator& t) {
  if (!begin(t, t.types().size() == 2 && t.operands() == 2)) return;
  const Type to = t.types()[0];
  const Type from = t.types()[1];
  const Operand a = t.input(1);
  if (!is_real(from)) {
    if (is_real(to)) return t.result(to_real, from, a);
    return t.result(extend, to, t.work_out(extend, from, a));
  }
  const Word mode = t.has("rmi") ? 1 : t.has("rpi") ? 2 : t.has("rni") ? 3 : 0;
  const bool rounds = mode > 0 || t.has("rzi");
  t.result(is_real(to) ? move : to_integer, to,
           rounds ? t.work_out(round, f32, a, constant(mode)) : a);
}

void address_conversion(Translator& t) {
  const Word window = t.instruction().after("shared")  ? shared_window
                      : t.has("local")                 ? local_window
                      : t.instruction().after("param") ? parameter_window
                      : t.has("const")                 ? constant_window
                                                       : 0;
  t.result(t.has("to") ? subtract : add, u64, t.input(1), constant(window));
}

Operand comparison(Translator& t, Type type) {
  struct Relation {
    Function function;
    bool swapped = false;
  };
  static const std::unordered_map<std::string_view, Relation> relations = {
      {"eq", {equal}},         {"ne", {not_equal}},
      {"lt", {less}},          {"lo", {less}},
      {"le", {less_or_equal}}, {"ls", {less_or_equal}},
      {"gt", {less, true}},    {"ge", {less_or_equal, true}},
      {"hi", {less, true}},    {"hs", {less_or_equal, true}}};
  const auto relation = relations.find(t.instruction().modifiers.front().substr(0, 2));
  if (relation == relations.end()) return t.work_out(unknown, predicate, {});
  const std::size_t first = relation->second.swapped ? 2 : 1;
  return t.work_out(relation->second.function, type, t.input(first), t.input(3 - first));
}

Operand combined(Translator& t, Operand holds) {
  if (t.operands() < 4) return holds;
  return t.work_out(t.has("and")  ? bit_and
                    : t.has("or") ? bit_or
                                  : bit_xor,
                    predicate, holds, t.input(3));
}

void set_predicate(Translator& t) {
  if (!begin(t)) return;
  t.statement().issue = {.integer = 1};
  const Operand holds = comparison(t, t.type());
  const std::vector<Register> to = t.outputs(0);
  const Operand first = combined(t, holds);
  if (to.size() > 1)
    t.assign(to[1], move, predicate, combined(t, t.work_out(bit_xor, predicate, holds, ones)));
  t.assign(to[0], move, predicate, first);
}

void set_value(Translator& t) {
  if (!begin(t, !is_real(t.types()[0]))) return;
  t.result(select, t.types()[0], ones, constant(0), combined(t, comparison(t, t.type())));
}

void selection(Translator& t) {
  t.statement().issue.integer = 1;
  t.result(select, bits_of(t.type()), t.input(1), t.input(2), t.input(3));
}

void selection_by_sign(Translator& t) {
  if (!begin(t)) return;
  t.result(select, bits_of(t.types()[0]), t.input(2), t.input(1),
           t.work_out(less, t.type(), t.input(3), constant(0)));
}

Operand low_byte(Translator& t, std::size_t index) {
  return t.work_out(bit_and, u32, t.input(index), constant(0xff));
}

void field_extract(Translator& t) {
  if (begin(t)) t.result(extract, t.type(), t.input(1), low_byte(t, 2), low_byte(t, 3));
}

Operand field_mask(Translator& t, Type type, Operand start, Operand length) {
  return t.work_out(shift_left, type, t.work_out(extract, type, ones, constant(0), length), start);
}

void field_insert(Translator& t) {
  if (!begin(t)) return;
  const Type type = t.type();
  const Operand start = low_byte(t, 3);
  const Operand mask = field_mask(t, type, start, low_byte(t, 4));
  const Operand field = t.work_out(shift_left, type, t.input(1), start);
  t.result(bit_or, type, t.work_out(bit_and, type, field, mask),
           t.work_out(bit_and, type, t.input(2), t.work_out(bit_xor, type, mask, ones)));
}

void funnel_shift(Translator& t) {
  if (!begin(t)) return;
  const Operand count = t.has("clamp") ? t.work_out(minimum, u32, t.input(3), constant(32))
                                       : t.work_out(bit_and, u32, t.input(3), constant(31));
  const Operand pair = t.work_out(bit_or, u64, t.work_out(move, u32, t.input(1)),
                                  t.work_out(shift_left, u64, t.input(2), constant(32)));
  t.result(extract, u64, pair, t.has("l") ? t.work_out(subtract, u32, constant(32), count) : count,
           constant(32));
}

// The union of the truth table's minterms.
void three_input_logic(Translator& t) {
  if (!begin(t, t.operands() == 5)) return;
  std::array<std::array<Operand, 2>, 3> literals;
  for (std::size_t i = 0; i < 3; ++i)
    literals.at(i) = {t.work_out(bit_xor, u32, t.input(i + 1), ones), t.input(i + 1)};
  Operand sum;
  for (std::size_t row = 0; row < 8; ++row) {
    if ((t.term(4).number >> row & 1) == 0) continue;
    const Operand two =
        t.work_out(bit_and, u32, literals[0].at(row >> 2), literals[1].at(row >> 1 & 1));
    sum = t.work_out(bit_or, u32, sum, t.work_out(bit_and, u32, two, literals[2].at(row & 1)));
  }
  t.result(move, u32, sum);
}

void byte_permute(Translator& t) {
  if (begin(t, t.instruction().modifiers.size() == 1))
    t.result(permute, u32, t.input(1), t.input(2), t.input(3));
}

void find_top_bit(Translator& t) {
  if (!begin(t, t.type().kind == Type::Kind::unsigned_integer)) return;
  const Operand zeros = t.work_out(leading_zeros, t.type(), t.input(1));
  const Operand found =
      t.has("shiftamt") ? zeros : t.work_out(subtract, u32, constant(t.type().bits - 1), zeros);
  t.result(select, u32, found, ones, t.work_out(not_equal, t.type(), t.input(1), constant(0)));
}

void size_extension(Translator& t) {
  if (!begin(t)) return;
  const Operand bits =
      t.has("wrap") ? t.work_out(bit_and, u32, t.input(2), constant(31)) : t.input(2);
  t.result(extract, t.type(), t.input(1), constant(0), bits);
}

}  // namespace

Translator::Rules arithmetic_rules() {
  Translator::Rules rules = {
      {"mov", move_bits},
      {"cvt", conversion},
      {"cvta", address_conversion},
      // Every block of a cluster is taken to do as this one does, so a peer's memory is its own.
      {"mapa", unary<move>},
      {"add", binary<add>},
      {"sub", binary<subtract>},
      {"mul", multiplication<false>},
      {"mad", multiplication<true>},
      {"fma", multiplication<true>},
      {"mul24", multiplication<false>},
      {"mad24", multiplication<true>},
      {"div", division<divide>},
      {"rem", division<remainder>},
      {"rcp", reciprocal},
      {"neg", negation},
      {"abs", magnitude},
      {"min", binary<minimum>},
      {"max", binary<maximum>},
      {"and", binary<bit_and>},
      {"or", binary<bit_or>},
      {"xor", binary<bit_xor>},
      {"not",
       [](Translator& t) {
         if (begin(t)) t.result(bit_xor, t.type(), t.input(1), ones);
       }},
      {"cnot",
       [](Translator& t) {
         if (begin(t)) t.result(equal, t.type(), t.input(1), constant(0));
       }},
      {"bmsk",
       [](Translator& t) {
         if (begin(t)) t.result(move, u32, field_mask(t, u32, t.input(1), t.input(2)));
       }},
      {"shl", binary<shift_left>},
      {"shr", binary<shift_right>},
      {"shf", funnel_shift},
      {"lop3", three_input_logic},
      {"prmt", byte_permute},
      {"bfe", field_extract},
      {"bfi", field_insert},
      {"bfind", find_top_bit},
      {"szext", size_extension},
      {"popc", unary<count_ones>},
      {"clz", unary<leading_zeros>},
      {"brev", unary<reverse_bits>},
      {"setp", set_predicate},
      {"set", set_value},
      {"selp", selection},
      {"slct", selection_by_sign}};
  for (const char* name : {"ex2", "lg2", "sin", "cos", "tanh", "sqrt", "rsqrt"})
    rules[name] = transcendental;
  for (const char* name : {"addc", "subc", "madc", "sad", "dp4a", "dp2a", "fns", "copysign",
                           "testp", "createpolicy", "getctarank"})
    rules[name] = opaque;
  return rules;
}

}  // namespace rooftile::compiled::ptx
