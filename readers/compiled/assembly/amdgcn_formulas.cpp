#include "readers/compiled/assembly/amdgcn_formulas.h"

namespace rooftile::compiled::amdgcn {
namespace {

using V = Value;

V as_unsigned(V a) { return a.as({Type::Kind::unsigned_integer, a.type.bits}); }

// The hardware uses only as many bits of a shift count as the shifted value needs.
V count_for(V shifted, V count) { return count.as(u32) & (shifted.type.bits - 1); }
V left(V a, V count) { return a << count_for(a, count); }
V right(V a, V count) { return a >> count_for(a, count); }
V join(V high, V low) { return apply(Function::multiply_add, high.as(u64), Word{1} << 32, low); }
V ones_in(V a) { return apply(Function::count_ones, a); }
V median(V a, V b, V c) { return greatest(least(a, b), least(greatest(a, b), c)); }
V magnitude(V a) { return greatest(a, a.with(0) - a); }

// Searches for a bit give -1 where there is none.
V from_top(V a) { return select(unequal(a, 0), apply(Function::leading_zeros, a), 0xffffffff); }
V from_bottom(V a) { return from_top(apply(Function::reverse_bits, a)); }
V first_significant(V a) {
  const bool is_signed = a.type.kind == Type::Kind::signed_integer;
  return from_top(as_unsigned(is_signed ? a ^ (a >> (a.type.bits - 1)) : a));
}

// A bit for each of the wavefront's lanes before the thread's own.
V earlier_lanes(V any) { return (any.as(u64).with(1) << any.builder->lane()) - 1; }

// Each byte of the selector picks a byte of high:low (0 to 7), the sign of one of its 16-bit
// halves (8 to 11), 0 (12) or 255. All four are turned into the nibbles of `permute` at once.
V pick_bytes(V high, V low, V selector) {
  constexpr Word each = 0x01010101;
  const V is_special = (selector >> 3) & each;
  const V is_fixed = is_special & (selector >> 2);
  const V signs = ((selector & 3 * each) << 1) | 9 * each;
  V nibbles = selector & 7 * each;
  nibbles = nibbles ^ ((nibbles ^ signs) & (is_special * 255));
  nibbles = (nibbles | (nibbles >> 4)) & 0x00ff00ff;
  const V picked = apply(Function::permute, low, high, (nibbles | (nibbles >> 8)) & 0xffff);
  return (picked & ~(is_fixed * 255)) | ((is_fixed & (selector | (selector >> 1))) * 255);
}

V power_of_two(V exponent) { return (least(greatest(exponent.as(s32), -126), 127) + 127) << 23; }

const Formula* find(const std::map<std::string_view, Formula>& table, std::string_view stem) {
  const auto found = table.find(stem);
  return found == table.end() ? nullptr : &found->second;
}

// The formulas that hold for both integers and reals.
const Formula* arithmetic(std::string_view stem) {
  static const std::map<std::string_view, Formula> table = {
      {"add", {2, [](V a, V b, V) { return a + b; }, true}},
      {"sub", {2, [](V a, V b, V) { return a - b; }}},
      {"subrev", {2, [](V a, V b, V) { return b - a; }}},
      {"mul", {2, [](V a, V b, V) { return a * b; }}},
      {"mad", {3, [](V a, V b, V c) { return apply(Function::multiply_add, a, b, c); }, true}},
      {"min", {2, [](V a, V b, V) { return least(a, b); }}},
      {"max", {2, [](V a, V b, V) { return greatest(a, b); }}},
      {"min3", {3, [](V a, V b, V c) { return least(least(a, b), c); }}},
      {"max3", {3, [](V a, V b, V c) { return greatest(greatest(a, b), c); }}},
      {"med3", {3, median}}};
  return find(table, stem);
}

}  // namespace

const Formula* integer_formula(std::string_view stem) {
  static const std::map<std::string_view, Formula> table = {
      {"mov", {1, [](V a, V, V) { return a; }}},
      {"not", {1, [](V a, V, V) { return ~a; }}},
      {"and", {2, [](V a, V b, V) { return a & b; }}},
      {"or", {2, [](V a, V b, V) { return a | b; }}},
      {"xor", {2, [](V a, V b, V) { return a ^ b; }}},
      {"nand", {2, [](V a, V b, V) { return ~(a & b); }}},
      {"nor", {2, [](V a, V b, V) { return ~(a | b); }}},
      {"xnor", {2, [](V a, V b, V) { return ~(a ^ b); }}},
      {"andn1", {2, [](V a, V b, V) { return ~a & b; }}},
      {"andn2", {2, [](V a, V b, V) { return a & ~b; }}},
      {"orn1", {2, [](V a, V b, V) { return ~a | b; }}},
      {"orn2", {2, [](V a, V b, V) { return a | ~b; }}},
      {"or3", {3, [](V a, V b, V c) { return a | b | c; }}},
      {"and_or", {3, [](V a, V b, V c) { return (a & b) | c; }}},
      {"bfi", {3, [](V a, V b, V c) { return (a & b) | (~a & c); }}},
      {"lshl", {2, [](V a, V b, V) { return left(a, b); }, true}},
      {"lshr", {2, [](V a, V b, V) { return right(a, b); }}},
      {"ashr", {2, [](V a, V b, V) { return right(a, b); }}},
      {"lshlrev", {2, [](V a, V b, V) { return left(b, a); }, true}},
      {"lshrrev", {2, [](V a, V b, V) { return right(b, a); }}},
      {"ashrrev", {2, [](V a, V b, V) { return right(b, a); }}},
      {"lshl_or", {3, [](V a, V b, V c) { return left(a, b) | c; }}},
      {"lshl_add", {3, [](V a, V b, V c) { return left(a, b) + c; }, true}},
      {"lshl1_add", {2, [](V a, V b, V) { return (a << 1) + b; }}},
      {"lshl2_add", {2, [](V a, V b, V) { return (a << 2) + b; }}},
      {"lshl3_add", {2, [](V a, V b, V) { return (a << 3) + b; }}},
      {"lshl4_add", {2, [](V a, V b, V) { return (a << 4) + b; }}},
      {"add_lshl", {3, [](V a, V b, V c) { return left(a + b, c); }}},
      {"add3", {3, [](V a, V b, V c) { return a + b + c; }}},
      {"xad", {3, [](V a, V b, V c) { return (a ^ b) + c; }}},
      {"addc", {3, [](V a, V b, V c) { return a + b + c; }}},
      {"subb", {3, [](V a, V b, V c) { return a - b - c; }}},
      {"subbrev", {3, [](V a, V b, V c) { return b - a - c; }}},
      {"mul_hi", {2, [](V a, V b, V) { return apply(Function::multiply_high, a, b); }}},
      {"abs", {1, [](V a, V, V) { return magnitude(a); }}},
      {"absdiff", {2, [](V a, V b, V) { return magnitude(a - b); }}},
      {"bfe", {3, [](V a, V b, V c) { return extract(a, count_for(a, b), count_for(a, c)); }}},
      {"bfm", {2, [](V a, V b, V) { return left(left(a.with(1), a) - 1, b); }}},
      {"alignbit", {3, [](V a, V b, V c) { return join(a, b) >> (c & 31); }}},
      {"alignbyte", {3, [](V a, V b, V c) { return join(a, b) >> ((c & 3) << 3); }}},
      {"perm", {3, pick_bytes}},
      {"pack_ll", {2, [](V a, V b, V) { return (a & 0xffff) | (b << 16); }}},
      {"pack_lh", {2, [](V a, V b, V) { return (a & 0xffff) | (b & 0xffff0000); }}},
      {"pack_hh", {2, [](V a, V b, V) { return (a >> 16) | (b & 0xffff0000); }}},
      {"brev", {1, [](V a, V, V) { return apply(Function::reverse_bits, a); }}},
      {"bcnt", {2, [](V a, V b, V) { return ones_in(a) + b; }}},
      {"bcnt0", {1, [](V a, V, V) { return ones_in(~a); }}},
      {"bcnt1", {1, [](V a, V, V) { return ones_in(a); }}},
      {"mbcnt_lo", {2, [](V a, V b, V) { return ones_in(a & earlier_lanes(a)) + b; }}},
      {"mbcnt_hi", {2, [](V a, V b, V) { return ones_in(a & (earlier_lanes(a) >> 32)) + b; }}},
      {"ff0", {1, [](V a, V, V) { return from_bottom(~a); }}},
      {"ff1", {1, [](V a, V, V) { return from_bottom(a); }}},
      {"flbit", {1, [](V a, V, V) { return first_significant(a); }}},
      {"bitset0", {2, [](V a, V b, V) { return a & ~left(a.with(1), b); }}},
      {"bitset1", {2, [](V a, V b, V) { return a | left(a.with(1), b); }}}};
  static const std::map<std::string_view, std::string_view> synonyms = {
      {"accvgpr_read", "mov"}, {"accvgpr_write", "mov"}, {"accvgpr_mov", "mov"},
      {"sext", "mov"},         {"mul_lo", "mul"},        {"mad_legacy", "mad"},
      {"bfrev", "brev"},       {"ffbl", "ff1"},          {"ffbh", "flbit"}};
  if (const auto other = synonyms.find(stem); other != synonyms.end()) stem = other->second;
  const Formula* formula = find(table, stem);
  return formula != nullptr ? formula : arithmetic(stem);
}

// LLVM divides integers by way of a reciprocal in fp32, and corrects the last bit afterwards.
const Formula* real_formula(std::string_view stem) {
  static const std::map<std::string_view, Formula> table = {
      {"rcp", {1, [](V a, V, V) { return apply(Function::divide, a.with(0x3f800000), a); }}},
      {"trunc", {1, [](V a, V, V) { return apply(Function::round, a, 0); }}},
      {"floor", {1, [](V a, V, V) { return apply(Function::round, a, 1); }}},
      {"ceil", {1, [](V a, V, V) { return apply(Function::round, a, 2); }}},
      {"rndne", {1, [](V a, V, V) { return apply(Function::round, a, 3); }}},
      {"ldexp", {2, [](V a, V b, V) { return a * power_of_two(b); }}},
      // The last step of an exact division, which is given both of its original operands.
      {"div_fixup", {3, [](V, V b, V c) { return apply(Function::divide, c, b); }}}};
  for (const std::string_view same : {"fma", "fmac", "fmaak", "fmamk", "mac", "madak", "madmk"}) {
    if (stem == same) return arithmetic("mad");
  }
  const Formula* formula = find(table, stem == "rcp_iflag" ? "rcp" : stem);
  return formula != nullptr ? formula : arithmetic(stem);
}

std::optional<Type> type_named(std::string_view suffix) {
  if (suffix == "f32") return f32;
  if (suffix.empty() || (suffix[0] != 'b' && suffix[0] != 'u' && suffix[0] != 'i')) return {};
  const auto kind = suffix[0] == 'i' ? Type::Kind::signed_integer : Type::Kind::unsigned_integer;
  static const std::map<std::string_view, std::uint8_t> widths = {
      {"8", 8}, {"16", 16}, {"24", 24}, {"32", 32}, {"64", 64}};
  const auto width = widths.find(suffix.substr(1));
  return width == widths.end() ? std::nullopt : std::optional(Type{kind, width->second});
}

std::optional<Value> compare(std::string_view condition, Value a, Value b) {
  if (condition == "ne" || (condition == "lg" && a.type.kind != Type::Kind::real)) {
    return unequal(a, b);
  }
  if (condition == "u") condition = "no";
  const bool negated = condition.starts_with('n');
  if (negated) condition.remove_prefix(1);
  if (condition == "gt" || condition == "ge") std::swap(a, b);
  std::optional<Value> holds;
  if (condition == "eq") holds = equal(a, b);
  if (condition == "lt" || condition == "gt") holds = less(a, b);
  if (condition == "le" || condition == "ge") holds = apply(Function::less_or_equal, a, b).as(bit);
  if (condition == "lg") holds = less(a, b) | less(b, a);
  if (condition == "o") holds = equal(a, a) & equal(b, b);
  return holds && negated ? ~*holds : holds;
}

// Any such function is an exclusive or of products of its inputs, and those in addresses have few.
Value apply_truth_table(Word table, Value a, Value b, Value c) {
  table ^= (table << 1) & 0xaa;
  table ^= (table << 2) & 0xcc;
  table ^= (table << 4) & 0xf0;
  const std::array inputs{c, b, a};
  std::optional<Value> sum;
  for (std::size_t term = 1; term < 8; ++term) {
    if ((table >> term & 1) == 0) continue;
    std::optional<Value> product;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if ((term >> index & 1) != 0) product = product ? *product & inputs[index] : inputs[index];
    }
    sum = sum ? *sum ^ *product : *product;
  }
  const Value result = sum.value_or(a.with(0));
  return (table & 1) != 0 ? ~result : result;
}

void write_wide(Builder& builder, const Argument& result, const Formula& formula,
                const std::array<Value, 3>& inputs, const std::array<Value, 3>& narrow) {
  const Value whole = formula.of(inputs[0], inputs[1], inputs[2]).as(u64);
  const Value high = whole >> 32;
  builder.write(registers(result, 2).first,
                formula.works_upwards ? formula.of(narrow[0], narrow[1], narrow[2]) : whole);
  builder.write(result.first + 1, high);
}

}  // namespace rooftile::compiled::amdgcn
