#include <algorithm>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/amdgcn_formulas.h"
#include "readers/compiled/assembly/amdgcn_units.h"

namespace rooftile::compiled::amdgcn {
namespace {

bool is_real(std::string_view suffix) {
  return suffix.starts_with('f') || suffix.starts_with("bf");
}

bool is_transcendental(std::string_view stem) {
  static const auto stems =
      words_of("exp exp_legacy log log_legacy rcp rcp_iflag rsq sqrt sin cos");
  return std::ranges::count(stems, stem) > 0;
}

bool accumulates(std::string_view stem) {
  return stem.ends_with("mac") || (stem.starts_with("dot") && stem.ends_with('c'));
}

// The instructions that no address needs, so that their results are left unknown.
bool is_opaque(const Instruction& instruction) {
  static const auto reals = words_of(
      "fract frexp_mant frexp_exp div_scale div_fmas trig_preop pack mul_legacy fma_legacy "
      "mad_legacy div_fixup_legacy minimum3 maximum3 fma_mix fma_mixlo fma_mixhi mad_mix mad_mixlo "
      "mad_mixhi");
  static const auto others =
      words_of("dot2 dot2c dot4 dot4c dot8 dot8c sad sad_hi msad lerp prng sat_pk ashr_pk");
  std::string_view stem = instruction.stem;
  if (stem.starts_with("pk_")) stem.remove_prefix(3);
  if (stem == "cvt" || stem.starts_with("cvt_") || std::ranges::count(others, stem) > 0)
    return true;
  return is_real(instruction.source_type) &&
         (real_formula(stem) != nullptr || is_transcendental(stem) ||
          std::ranges::count(reals, stem) > 0);
}

struct Field {
  Word from = 0;
  Word bits = 32;
};

// The part of a register that an SDWA selector names.
Field field_of(const Instruction& instruction, std::string_view key) {
  static const std::map<std::string_view, Field> fields = {
      {"BYTE_0", {0, 8}},  {"BYTE_1", {8, 8}},   {"BYTE_2", {16, 8}}, {"BYTE_3", {24, 8}},
      {"WORD_0", {0, 16}}, {"WORD_1", {16, 16}}, {"DWORD", {0, 32}}};
  const std::string_view name = instruction.modifier(key).value_or("DWORD");
  const auto found = fields.find(name);
  if (found == fields.end()) throw InputError("unknown selector " + in_quotes(name));
  return found->second;
}

// One instruction of the vector ALU. Its encoding decides which parts of its registers it works on.
class Operation {
 public:
  Operation(Builder& builder, const Instruction& instruction)
      : builder_(builder),
        instruction_(instruction),
        stem_(instruction.stem),
        from_(type_named(instruction.source_type)),
        to_(type_named(instruction.result_type)) {
    if (stem_.starts_with("cmp")) return;
    const bool has_flag = stem_.ends_with("_co") || stem_ == "div_scale" ||
                          (stem_ == "mad" && instruction.result_type.ends_with("64"));
    first_source_ = has_flag ? 2 : 1;
  }

  bool translate() {
    if (stem_.starts_with("cmp_") || stem_.starts_with("cmpx_")) return test();
    const bool has_real = is_real(instruction_.source_type) || is_real(instruction_.result_type);
    const bool rescales = has_real && (instruction_.has("clamp") || instruction_.has("mul") ||
                                       instruction_.has("div"));
    if (from_ && to_ && !rescales && calculate()) return true;
    if (stem_ == "cvt" && instruction_.source_type.starts_with("ubyte") && to_ && !rescales) {
      const Word byte = parse_integer(instruction_.source_type.substr(5)) & 3;
      write(apply(Function::to_real, extract(source(0, u32), byte * 8, 8)));
      return true;
    }
    if (!is_opaque(instruction_)) return false;
    leave_unknown();
    return true;
  }

 private:
  [[nodiscard]] const Argument& argument(std::size_t source) const {
    return instruction_.at(first_source_ + source);
  }

  Value source(std::size_t index, Type type) {
    const Argument& given = argument(index);
    Field field;
    if (instruction_.encoding == "sdwa" && index < 2) {
      field = field_of(instruction_, index == 0 ? "src0_sel" : "src1_sel");
    } else if (type.bits == 16 && instruction_.item("op_sel", index) != 0) {
      field = {16, 16};
    }
    Value value = builder_.read(given, field.bits < 32 ? u32 : type);
    if (field.bits < 32) {
      value = extract(value.as(given.sign_extended ? s32 : u32), field.from, field.bits);
    }
    if (index == 0 && instruction_.encoding == "dpp") {
      const Neighbour neighbour = read_neighbour(builder_, instruction_, value);
      value = neighbour.value;
      lanes_ = neighbour.lanes;
    }
    return value.as(type);
  }

  void write(Value value) {
    const Argument& result = instruction_.at(0);
    Field field = field_of(instruction_, "dst_sel");
    std::string_view rest = instruction_.modifier("dst_unused").value_or("UNUSED_PRESERVE");
    if (to_->bits == 16 && instruction_.item("op_sel", instruction_.arguments.size() - 1) != 0) {
      field = {16, 16};
    }
    value = value.as(u32);
    if (field.bits < 32) {
      value = extract(value.as(rest == "UNUSED_SEXT" ? s32 : u32), 0, field.bits) << field.from;
      const Word others = ~(((Word{1} << field.bits) - 1) << field.from) & 0xffffffff;
      if (rest == "UNUSED_PRESERVE") value = value | (builder_.part(result, 0) & others);
    }
    builder_.write(result, value, lanes_);
  }

  bool test() {
    const std::string_view condition = stem_.substr(stem_.find('_') + 1);
    std::optional<Value> holds;
    if (from_ && condition != "class") {
      const Value a = source(0, *from_);
      holds = compare(condition, a, source(1, *from_));
    } else if (is_real(instruction_.source_type)) {
      const Value any = builder_.number(0, f32);
      if (condition != "class" && !compare(condition, any, any)) return false;
      builder_.note_read(argument(0));
      builder_.note_read(argument(1));
      holds = apply(Function::unknown, any.as(bit));
    }
    if (!holds) return false;
    const Value bits = *holds & builder_.active();
    builder_.write_mask(instruction_.at(0), bits);
    if (stem_.starts_with("cmpx")) {
      builder_.write_mask({.first = exec, .count = 2}, apply(Function::assume, bits, 1));
    }
    return true;
  }

  bool calculate() {
    if (stem_.starts_with("pk_")) return calculate_halves();
    if (stem_.ends_with("_co")) return carry();
    if (stem_ == "cvt") return convert();
    if (stem_ == "cndmask") {
      choose();
    } else if (stem_ == "bitop3") {
      const Value a = source(0, *from_);
      write(apply_truth_table(instruction_.number("bitop3"), a, source(1, *from_),
                              source(2, *from_)));
    } else if (stem_ == "swap") {
      const Value kept = apply(Function::move, builder_.read(instruction_.at(0), u32));
      builder_.write(instruction_.at(0), builder_.read(instruction_.at(1), u32));
      builder_.write(instruction_.at(1), kept);
    } else {
      const Formula* formula = formula_for(stem_);
      if (formula == nullptr) return false;
      evaluate(*formula);
    }
    return true;
  }

  [[nodiscard]] const Formula* formula_for(std::string_view stem) const {
    return from_->kind == Type::Kind::real ? real_formula(stem) : integer_formula(stem);
  }

  // Where the result is wider than the sources, as in v_mad_u64_u32, the third is as wide as it.
  void evaluate(const Formula& formula) {
    std::array inputs{builder_.number(0), builder_.number(0), builder_.number(0)};
    std::array narrow = inputs;
    const bool widens = from_->bits < to_->bits;
    for (std::size_t index = 0; index < formula.inputs; ++index) {
      if (index == 2 && accumulates(stem_)) {
        inputs[index] = builder_.read(instruction_.at(0), *to_);
      } else if (widens) {
        inputs[index] = index < 2 ? widen(source(index, *from_), *to_) : source(index, *to_);
      } else {
        inputs[index] = source(index, *from_);
      }
      if (to_->bits == 64) narrow[index] = builder_.part(argument(index), 0).as(u64);
    }
    if (to_->bits < 64) {
      write(saturated(formula, inputs));
    } else if (stem_ == "mov") {
      move_pair();
    } else {
      write_wide(builder_, instruction_.at(0), formula, inputs, narrow);
    }
    if (first_source_ == 2) leave_flag_unknown();
  }

  // Each half on its own, since they are often unrelated.
  void move_pair() {
    const Argument& from = argument(0);
    const bool is_number = from.count == 0;
    const Value low = is_number ? builder_.number(from.wide & 0xffffffff) : source(0, u32);
    Value high = builder_.part(from, 1);
    if (lanes_) high = read_neighbour(builder_, instruction_, high).value;
    builder_.write(registers(instruction_.at(0), 2).first, low, lanes_);
    builder_.write(instruction_.at(0).first + 1, high, lanes_);
  }

  [[nodiscard]] Value saturated(const Formula& formula, const std::array<Value, 3>& inputs) const {
    const auto& [a, b, c] = inputs;
    if (!instruction_.has("clamp")) return formula.of(a, b, c);
    const Value exact = formula.of(widen(a, s64), widen(b, s64), widen(c, s64));
    const Word span = Word{1} << to_->bits;
    const Word lowest = to_->kind == Type::Kind::signed_integer ? -(span / 2) : 0;
    return least(greatest(exact, lowest), lowest + span - 1) & (span - 1);
  }

  // Two 16-bit integers in a register, or two 32-bit values in a pair.
  bool calculate_halves() {
    const bool is_move = stem_ == "pk_mov";
    const Formula* formula = formula_for(stem_.substr(3));
    if (formula == nullptr || (to_->bits != 16 && to_->bits != 32)) return false;
    const auto result_in = [&](bool upper) {
      if (is_move) return apply(Function::move, half(upper ? 1 : 0, false));
      std::array inputs{builder_.number(0), builder_.number(0), builder_.number(0)};
      for (std::size_t index = 0; index < formula->inputs; ++index) {
        inputs[index] = half(index, upper);
      }
      return saturated(*formula, inputs).as(u32);
    };
    const Value high = result_in(true);
    const Value low = result_in(false);
    if (to_->bits == 16) {
      builder_.write(instruction_.at(0), low | (high << 16));
    } else {
      builder_.write(registers(instruction_.at(0), 2).first, low);
      builder_.write(instruction_.at(0).first + 1, high);
    }
    return true;
  }

  Value half(std::size_t index, bool upper) {
    const Word which = upper ? instruction_.item("op_sel_hi", index, 1) & 1
                             : instruction_.item("op_sel", index) & 1;
    const Argument& given = argument(index);
    if (from_->bits == 16) return extract(builder_.part(given, 0), which * 16, 16).as(*from_);
    const Value value = builder_.part(given, static_cast<int>(which));
    const bool negated = instruction_.item(upper ? "neg_hi" : "neg_lo", index) != 0;
    return (negated ? value ^ 0x80000000 : value).as(*from_);
  }

  // In 64 bits, the 33rd is the carry of a sum and the borrow of a difference.
  bool carry() {
    static const auto stems = words_of("add_co sub_co subrev_co addc_co subb_co subbrev_co");
    if (std::ranges::count(stems, stem_) == 0) return false;
    const Formula& formula = *integer_formula(stem_.substr(0, stem_.find('_')));
    const Value a = source(0, u32).as(u64);
    const Value b = source(1, u32).as(u64);
    const Value exact = formula.of(a, b, formula.inputs == 3 ? builder_.mask(argument(2)) : a);
    const Value carried = extract(exact, 32, 1).as(bit);
    const bool subtracts = stem_.starts_with("sub");
    write(instruction_.has("clamp") ? select(carried, a.with(subtracts ? 0 : ~0U), exact) : exact);
    builder_.write_mask(instruction_.at(1), carried & builder_.active());
    return true;
  }

  bool convert() {
    if (from_->bits != 32 || to_->bits != 32) return false;
    const bool to_real = to_->kind == Type::Kind::real;
    write(apply(to_real ? Function::to_real : Function::to_integer,
                source(0, *from_).as(to_real ? *from_ : *to_)));
    return true;
  }

  // Triton masks a buffer's lanes by choosing an offset that is out of range. Where real numbers
  // decide that, the lanes take part.
  void choose() {
    Value when = builder_.mask(argument(2));
    for (std::size_t index = 0; index < 2; ++index) {
      if (argument(index).count == 1 && builder_.facts.out_of_range[argument(index).first]) {
        when = apply(Function::assume, when, 1 - index);
      }
    }
    const Value otherwise = source(0, u32);
    write(select(when, source(1, u32), otherwise));
  }

  void leave_flag_unknown() {
    builder_.write_mask(instruction_.at(1), apply(Function::unknown, builder_.number(0, bit)));
  }

  void leave_unknown() {
    const Argument& result = instruction_.at(0);
    for (std::size_t index = first_source_; index < instruction_.arguments.size(); ++index) {
      builder_.note_read(instruction_.arguments[index]);
    }
    if (accumulates(stem_) || keeps_part_of_result()) builder_.note_read(result);
    builder_.write_unknown(result);
    if (first_source_ == 2) leave_flag_unknown();
  }

  [[nodiscard]] bool keeps_part_of_result() const {
    const std::size_t last = instruction_.arguments.size() - 1;
    return stem_.ends_with("mixhi") || instruction_.modifier("dst_unused") == "UNUSED_PRESERVE" ||
           instruction_.item("op_sel", last) != 0;
  }

  Builder& builder_;
  const Instruction& instruction_;
  std::string_view stem_;
  std::optional<Type> from_;  // none for a type that is not calculated
  std::optional<Type> to_;
  std::size_t first_source_ = 1;
  std::optional<Value> lanes_;  // that write, where DPP leaves some out
};

}  // namespace

// From CDNA 2 on, all but the transcendental instructions run at the full rate, even those that
// multiply 32-bit integers or work in 64 bits.
bool translate_vector(Builder& builder, const Instruction& instruction) {
  if (is_transcendental(instruction.stem)) {
    builder.statement().issue.special = 1;
  } else {
    builder.issue_vector(!is_real(instruction.source_type) && !is_real(instruction.result_type));
  }
  return Operation(builder, instruction).translate();
}

}  // namespace rooftile::compiled::amdgcn
