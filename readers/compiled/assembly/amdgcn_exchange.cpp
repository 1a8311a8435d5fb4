#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/amdgcn_units.h"

namespace rooftile::compiled::amdgcn {
namespace {

constexpr Word all_lanes = ~Word{0};
constexpr Word each_row = 0x0001000100010001;  // a row has 16 lanes, in four banks

// The lane that each one reads, and a bit for each that has such a lane.
struct Route {
  Value lane;
  Word valid = all_lanes;
};

// `choices` has two bits for each lane of a group of four.
Value within_quad(Value lane, Word choices) {
  return (lane & 60) | extract(lane.with(choices), (lane & 3) << 1, 2);
}

std::optional<Route> route_by(std::string_view key, Word by, Value lane) {
  if (key == "row_mirror") return Route{lane ^ 15};
  if (key == "row_half_mirror") return Route{lane ^ 7};
  if (key == "row_newbcast") return Route{(lane & 48) | (by & 15)};
  if (key == "row_ror") return Route{(lane & 48) | ((lane - by) & 15)};
  if (key == "row_shl") return Route{(lane + by) & 63, each_row * (0xffff >> by)};
  if (key == "row_shr") return Route{(lane - by) & 63, each_row * (Word{0xffff} << by & 0xffff)};
  if (key == "row_bcast" && by == 15) return Route{((lane & 48) - 1) & 63, all_lanes << 16};
  if (key == "row_bcast" && by == 31) return Route{lane.with(31), all_lanes << 32};
  if (key == "wave_shl") return Route{(lane + 1) & 63, all_lanes >> 1};
  if (key == "wave_rol") return Route{(lane + 1) & 63};
  if (key == "wave_shr") return Route{(lane - 1) & 63, all_lanes << 1};
  if (key == "wave_ror") return Route{(lane - 1) & 63};
  return std::nullopt;
}

Route dpp_route(const Instruction& instruction, Value lane) {
  if (instruction.has("quad_perm")) {
    Word choices = 0;
    for (std::size_t index = 0; index < 4; ++index) {
      choices |= (instruction.item("quad_perm", index) & 3) << (2 * index);
    }
    return {within_quad(lane, choices)};
  }
  for (const auto& [key, text] : instruction.modifiers) {
    if (const auto route = route_by(key, text.empty() ? 0 : parse_integer(text) & 31, lane))
      return *route;
  }
  throw InputError("the DPP encoding needs a pattern");
}

Value is_among(Value lane, Word lanes) {
  return lanes == all_lanes ? lane.with(1).as(bit)
                            : extract(lane.with(lanes).as(u64), lane, 1).as(bit);
}

// The 16-bit pattern that a name such as swizzle(SWAP,16) stands for. It has five bits each to and,
// or and xor the lane with, unless its top bit asks for a permutation within groups of four.
Word swizzle_pattern(std::string_view text) {
  if (!text.starts_with("swizzle(") || !text.ends_with(')')) return parse_integer(text);
  const auto words = words_of(text.substr(8, text.size() - 9));
  const auto number = [&](std::size_t index) { return parse_integer(words[index]); };
  const auto is = [&](std::string_view mode, std::size_t operands) {
    return words.size() == operands + 1 && words[0] == mode;
  };
  if (is("QUAD_PERM", 4)) {
    return 0x8000 | number(1) | number(2) << 2 | number(3) << 4 | number(4) << 6;
  }
  if (is("SWAP", 1)) return 31 | (number(1) & 31) << 10;
  if (is("REVERSE", 1)) return 31 | ((number(1) - 1) & 31) << 10;
  if (is("BROADCAST", 2)) return ((32 - number(1)) & 31) | (number(2) & 31) << 5;
  if (!is("BITMASK_PERM", 1) || words[1].size() != 7) {
    throw InputError("unknown pattern " + in_quotes(text));
  }
  Word pattern = 0;
  for (const char letter : words[1].substr(1, 5)) {
    constexpr std::array<Word, 4> meanings{0, 1 << 5, 1, 1 | 1 << 10};
    const std::size_t index = std::string_view("01pi").find(letter);
    if (index >= meanings.size()) throw InputError("unknown pattern " + in_quotes(text));
    pattern = pattern << 1 | meanings[index];
  }
  return pattern;
}

Value swizzled(Value lane, Word pattern) {
  if (pattern >= 0xc000) throw InputError("the rotating and FFT patterns are not supported");
  if (pattern >= 0x8000) return within_quad(lane, pattern & 0xff);
  return ((lane & (32 | (pattern & 31))) | (pattern >> 5 & 31)) ^ (pattern >> 10 & 31);
}

// A lane that is not active gives 0.
Value pull(Builder& builder, Value value, Value lane) {
  const Value active = builder.active();
  return shuffle(active.is(1) ? value : select(active, value, 0), lane);
}

// Each lane finds those that aim at it, by comparing one bit of their targets at a time. The
// highest of them wins.
Value push(Builder& builder, Value value, Value target) {
  Value senders = ballot(builder.active());
  for (Word index = 0; index < 6; ++index) {
    const Value set = ballot(extract(target, index, 1) & builder.active());
    senders = senders & select(extract(builder.lane(), index, 1), set, ~set);
  }
  const Value highest = (builder.number(63) - apply(Function::leading_zeros, senders)) & 63;
  return select(unequal(senders, 0), shuffle(value, highest), 0);
}

bool through_crossbar(Builder& builder, const Instruction& instruction) {
  const std::string_view stem = instruction.stem;
  if (stem != "swizzle" && stem != "bpermute" && stem != "permute") return false;
  builder.statement().issue.shuffles = 1;
  const Value first = builder.read(instruction.at(1), u32);
  if (stem == "swizzle") {
    const Word pattern = swizzle_pattern(instruction.modifier("offset").value_or("0"));
    builder.write(instruction.at(0), pull(builder, first, swizzled(builder.lane(), pattern)));
    return true;
  }
  const Value lane = extract(first + instruction.number("offset"), 2, 6);
  const Value value = builder.read(instruction.at(2), u32);
  builder.write(instruction.at(0), (stem == "bpermute" ? pull : push)(builder, value, lane));
  return true;
}

// The upper of each two groups of lanes in the first register changes places with the lower in the
// second.
void swap_groups(Builder& builder, const Instruction& instruction, Word group) {
  const Value first = builder.read(instruction.at(0), u32);
  const Value second = builder.read(instruction.at(1), u32);
  const Value is_upper = builder.lane() & group;
  const Value received = shuffle(select(is_upper, first, second), builder.lane() ^ group);
  builder.write(instruction.at(0), select(is_upper, received, first));
  builder.write(instruction.at(1), select(is_upper, second, received));
}

}  // namespace

Neighbour read_neighbour(Builder& builder, const Instruction& instruction, Value source) {
  const Value lane = builder.lane();
  const Route route = dpp_route(instruction, lane);
  const Word rows = instruction.number("row_mask", 15);
  const Word banks = instruction.number("bank_mask", 15);
  Word enabled = 0;
  for (Word index = 0; index < 64; ++index) {
    enabled |= (rows >> (index / 16) & banks >> (index / 4 % 4) & 1) << index;
  }
  const Value active = builder.active();
  const Value has_source =
      is_among(lane, route.valid) & (active.is(1) ? active : shuffle(active, route.lane));
  const Value value = shuffle(source, route.lane);
  const Value lanes = active & is_among(lane, enabled);
  if (!instruction.has("bound_ctrl")) return {value, lanes & has_source};
  return {has_source.is(1) ? value : select(has_source, value, 0), lanes};
}

bool translate_exchange(Builder& builder, const Instruction& instruction) {
  if (instruction.unit == "ds") return through_crossbar(builder, instruction);
  const std::string_view stem = instruction.stem;
  const auto source = [&](std::size_t index) { return builder.read(instruction.at(index), u32); };
  if (stem == "readlane") {
    builder.write(instruction.at(0), shuffle(source(1), source(2) & 63));
  } else if (stem == "writelane") {
    builder.write(instruction.at(0), source(1), equal(builder.lane(), source(2) & 63));
  } else if (stem == "readfirstlane") {
    // With no lane active, it reads the first.
    Value lanes = builder.active();
    if (!lanes.is(1)) lanes = lanes | equal(ballot(lanes), 0);
    builder.write(instruction.at(0), apply(Function::first_lane, source(1), lanes));
  } else if (stem == "permlane16_swap" || stem == "permlane32_swap") {
    swap_groups(builder, instruction, stem == "permlane16_swap" ? 16 : 32);
  } else {
    return false;
  }
  builder.issue_vector(true);
  return true;
}

}  // namespace rooftile::compiled::amdgcn
