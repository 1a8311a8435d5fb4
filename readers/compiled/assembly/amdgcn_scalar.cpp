#include <algorithm>

#include "base/text/text.h"
#include "readers/compiled/assembly/amdgcn_formulas.h"
#include "readers/compiled/assembly/amdgcn_units.h"

namespace rooftile::compiled::amdgcn {
namespace {

// What an instruction leaves in the scalar condition code.
enum class Scc { unchanged, nonzero, overflow, first_chosen };

std::optional<Scc> scc_of(std::string_view stem) {
  static const auto table = [] {
    std::map<std::string_view, Scc> all;
    const auto add = [&](Scc scc, std::string_view stems) {
      for (const std::string_view name : words_of(stems)) all[name] = scc;
    };
    add(Scc::unchanged,
        "mov mul mul_hi sext brev bfm ff0 ff1 flbit bitset0 bitset1 pack_ll pack_lh pack_hh");
    add(Scc::nonzero,
        "not and or xor nand nor xnor andn2 orn2 lshl lshr ashr bfe abs absdiff bcnt0 bcnt1");
    add(Scc::overflow, "add sub addc subb lshl1_add lshl2_add lshl3_add lshl4_add");
    add(Scc::first_chosen, "min max");
    return all;
  }();
  const auto found = table.find(stem);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

bool is_bitwise(std::string_view stem) {
  static const auto stems = words_of("mov not and or xor nand nor xnor andn1 andn2 orn1 orn2");
  return std::ranges::count(stems, stem) > 0;
}

bool is_arithmetic(const Instruction& instruction) {
  return (instruction.unit == "v" && !contains(instruction.stem, "mfma")) ||
         (instruction.unit == "s" && instruction.stem != "barrier" && instruction.stem != "load");
}

// Whether the `if` at this instruction is a math library's slow path, such as the reduction of a
// huge angle: a long stretch of nothing but arithmetic, which has an `else`.
bool enters_slow_path(const Kernel& kernel, std::size_t at) {
  constexpr std::size_t long_stretch = 56;
  const auto& all = kernel.instructions;
  std::size_t skip = at + 1;
  while (skip < std::min(all.size(), at + 3) && all[skip].stem != "cbranch_execz") ++skip;
  if (skip == all.size() || all[skip].stem != "cbranch_execz") return false;
  const auto label = kernel.labels.find(all[skip].at(0).symbol);
  if (label == kernel.labels.end() || label->second >= all.size()) return false;
  const std::size_t end = label->second;
  const bool has_else = all[end].stem == "andn2_saveexec" || all[end].stem == "or_saveexec";
  return has_else && end > skip + long_stretch && std::all_of(&all[skip], &all[end], is_arithmetic);
}

// Whether the last access before this instruction is a compare-and-swap.
bool follows_swap(const Kernel& kernel, std::size_t at) {
  constexpr std::size_t reach = 32;
  for (std::size_t back = 1; back <= std::min(at, reach); ++back) {
    const Instruction& earlier = kernel.instructions[at - back];
    if (is_arithmetic(earlier) || earlier.arguments.empty()) continue;
    return contains(earlier.name, "cmpswap") || contains(earlier.name, "cmpst");
  }
  return false;
}

// A thread's bit of a mask that is about to change exec. Where real numbers decide it, the thread
// enters an `if`, unless that is a slow path. Nothing is assumed of a mask that ends a loop,
// since the trip count would be a guess.
Value steering_bit(Builder& builder, const Argument& argument, const Kernel& kernel,
                   std::size_t at) {
  const Value own = builder.mask(argument);
  const std::string_view stem = kernel.instructions[at].stem;
  if (own.is_constant() || argument.is(exec) || stem == "andn2") return own;
  return apply(Function::assume, own,
               stem == "and_saveexec" && enters_slow_path(kernel, at) ? 0 : 1);
}

bool rejoins_all(const Builder& builder, const Argument& argument) {
  return argument.count == 2 && argument.first < first_vector &&
         (builder.facts.rejoins_all[argument.first] || builder.facts.full[argument.first]);
}

// LLVM starts an `if` or an `else` by saving the lanes that sit it out, and ends it by merging them
// into exec again, which is then what it was before.
bool change_exec(Builder& builder, const Kernel& kernel, std::size_t at, std::string_view stem) {
  const Instruction& instruction = kernel.instructions[at];
  const bool saves = stem != instruction.stem;
  const Formula& formula = *integer_formula(stem);
  const Argument whole{.first = exec, .count = 2};
  const Argument& first = instruction.at(1);
  const Argument& second = saves || formula.inputs == 1 ? whole : instruction.at(2);
  const bool was_full = builder.facts.full[exec];
  const bool rejoins = second.is(exec) ? rejoins_all(builder, first)
                                       : first.is(exec) && rejoins_all(builder, second);
  // A loop that stands for an atomic which the hardware lacks is taken to succeed at once.
  if (instruction.stem == "andn2" && first.is(exec) && follows_swap(kernel, at)) {
    builder.write_mask(second, builder.active() | builder.mask(second));
  }
  const Value a = steering_bit(builder, first, kernel, at);
  const Value b = steering_bit(builder, second, kernel, at);
  const Value lanes = stem == "or" && rejoins ? a.with(1) : formula.of(a, b, b);
  if (saves) {
    builder.write_mask(instruction.at(0), builder.active());
    builder.facts.rejoins_all[instruction.at(0).first] =
        was_full || (rejoins && (stem == "or" || stem == "andn2"));
  }
  if (stem != "mov") builder.write_scc(unequal(ballot(lanes), 0));
  builder.write_mask(whole, lanes);
  return true;
}

// These work on a pair both as two numbers and as the threads' own bits.
bool combine_pairs(Builder& builder, const Instruction& instruction) {
  const std::string_view stem = instruction.stem;
  constexpr Formula choice{2, [](Value a, Value b, Value when) { return select(when, a, b); }};
  const Formula& formula = stem == "cselect" ? choice : *integer_formula(stem);
  const Argument result = registers(instruction.at(0), 2);
  const Argument& a = instruction.at(1);
  const Argument& b = instruction.at(formula.inputs);
  const bool rejoins = (stem == "mov" && rejoins_all(builder, a)) ||
                       (stem == "xor" && a.is(exec) && rejoins_all(builder, b));
  const auto half = [&](int index) {
    const auto of = [&](const Argument& from) {
      return from.count == 0 ? builder.number(from.wide >> (32 * index) & 0xffffffff)
                             : builder.part(from, index);
    };
    return formula.of(of(a), of(b), builder.scc());
  };
  const Value bits = formula.of(builder.mask(a), builder.mask(b), builder.scc());
  const Value high = half(1);
  builder.write(result.first, half(0));
  builder.write(result.first + 1, high);
  builder.write_bits(result, bits);
  builder.facts.rejoins_all[result.first] = rejoins;
  if (stem != "mov" && stem != "cselect") {
    builder.write_scc(unequal(ballot(builder.mask(result)), 0));
  }
  return true;
}

// The 16-bit constant of an instruction whose stem ends in k.
Value short_constant(Builder& builder, const Argument& argument, Type type) {
  const Word low = argument.narrow & 0xffff;
  const bool negative = type.kind == Type::Kind::signed_integer && low >= 0x8000;
  return builder.number(negative ? low | 0xffff0000 : low, type);
}

bool test(Builder& builder, const Instruction& instruction, Type type) {
  const std::string_view stem = instruction.stem;
  const Value a = builder.read(instruction.at(0), type);
  const Value b = stem.starts_with("cmpk") ? short_constant(builder, instruction.at(1), type)
                                           : builder.read(instruction.at(1), type);
  const std::optional<Value> holds =
      stem.starts_with("bitcmp") ? equal(extract(a, b & (type.bits - 1), 1), stem == "bitcmp1")
                                 : compare(stem.substr(stem.find('_') + 1), a, b);
  if (holds) builder.write_scc(*holds);
  return holds.has_value();
}

std::array<Value, 3> read_inputs(Builder& builder, const Instruction& instruction,
                                 std::string_view stem, Type type) {
  const bool has_constant = stem != instruction.stem;
  const bool reads_result = (has_constant && stem != "mov") || stem.starts_with("bitset");
  const std::size_t first = reads_result ? 0 : 1;
  const std::size_t count = std::min<std::size_t>(integer_formula(stem)->inputs, 2);
  std::array inputs{builder.number(0), builder.number(0), builder.scc()};
  for (std::size_t index = 0; index < count; ++index) {
    const Argument& argument = instruction.at(first + index);
    inputs[index] = has_constant && index + 1 == count ? short_constant(builder, argument, type)
                                                       : builder.read(argument, type);
  }
  if (type.bits < 32) inputs[0] = widen(inputs[0], s32);
  return inputs;
}

// One operand gives the field's start in its lower half and its width in its upper half.
Value extract_field(Value a, Value field, Value /*unused*/) {
  return extract(a, field.as(u32) & (a.type.bits - 1), extract(field.as(u32), 16, 7));
}

bool calculate(Builder& builder, const Instruction& instruction, Type type) {
  std::string_view stem = instruction.stem;
  if (stem == "movk" || stem == "addk" || stem == "mulk") stem.remove_suffix(1);
  const std::optional<Scc> scc = scc_of(stem);
  if (!scc) return false;
  const Formula formula = stem == "bfe" ? Formula{2, extract_field} : *integer_formula(stem);
  const auto [a, b, c] = read_inputs(builder, instruction, stem, type);
  if (instruction.at(0).count == 2 && formula.works_upwards) {
    const auto low = [&](std::size_t index) { return builder.part(instruction.at(index), 0); };
    write_wide(builder, instruction.at(0), formula, {a, b, c}, {low(1).as(type), low(2), c});
    builder.write_scc(unequal(builder.read(instruction.at(0), u64), 0));
    return true;
  }
  // The code is worked out first, because the result may replace an input.
  std::optional<Value> code;
  if (scc == Scc::first_chosen) code = stem == "min" ? less(a, b) : less(b, a);
  if (scc == Scc::overflow) {
    const Value exact = formula.of(widen(a, u64), widen(b, u64), c);
    const Word bias = type.kind == Type::Kind::signed_integer ? Word{1} << 31 : 0;
    code = unequal((exact + bias) >> 32, 0);
  }
  const Value result = formula.of(a, b, c);
  const Type kept = instruction.result_type.ends_with("64") ? u64 : u32;
  builder.write(instruction.at(0), result.as(kept));
  if (scc == Scc::nonzero) code = unequal(builder.read(instruction.at(0), kept), 0);
  if (code) builder.write_scc(*code);
  return true;
}

}  // namespace

bool translate_scalar(Builder& builder, const Kernel& kernel, std::size_t at) {
  const Instruction& instruction = kernel.instructions[at];
  const std::optional<Type> type = type_named(instruction.source_type);
  if (!type || type->kind == Type::Kind::real) return false;
  builder.statement().issue.other = 1;
  std::string_view stem = instruction.stem;
  if (stem.starts_with("cmp") || stem == "bitcmp0" || stem == "bitcmp1") {
    return test(builder, instruction, *type);
  }
  if (stem == "getpc") {
    builder.write(instruction.at(0), builder.number(constant_window, u64));
    return true;
  }
  if (type->bits == 64) {
    if (stem.ends_with("_saveexec")) {
      stem = stem.substr(0, stem.find('_'));
      return is_bitwise(stem) && change_exec(builder, kernel, at, stem);
    }
    if (is_bitwise(stem) && instruction.at(0).is(exec)) {
      return change_exec(builder, kernel, at, stem);
    }
    if (is_bitwise(stem) || stem == "cselect") return combine_pairs(builder, instruction);
  }
  if (stem == "cselect") {
    builder.write(instruction.at(0), select(builder.scc(), builder.read(instruction.at(1), u32),
                                            builder.read(instruction.at(2), u32)));
    return true;
  }
  return calculate(builder, instruction, stem.starts_with("pack") ? u32 : *type);
}

}  // namespace rooftile::compiled::amdgcn
