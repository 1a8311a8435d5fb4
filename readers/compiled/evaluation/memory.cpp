#include "readers/compiled/evaluation/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"

namespace rooftile::compiled {
namespace {

constexpr std::size_t largest_parameters = 1 << 20;
constexpr std::int16_t unknown_byte = -1;

// Of the aligned word, in one thread's local memory.
Word local_key(Word address, std::size_t thread) {
  return low_bits(address, 24) / 4 << 16 | thread;
}

// Of the presets that a driver passes as parameters.
Word preset_value(Register preset, const Launch& launch) {
  if (preset == dynamic_shared_bytes) return static_cast<Word>(launch.dynamic_shared.value());
  return preset >= grid_size ? launch.grid.at(preset - grid_size)
                             : launch.block.at(preset - block_size);
}

}  // namespace

Memory::Memory(const Listing& listing, const Launch& launch) : listing_(listing), launch_(launch) {
  for (std::size_t index = 0; index < listing.parameters.size(); ++index) {
    const ParameterSlot& slot = listing.parameters[index];
    if (slot.offset > largest_parameters || slot.bytes > largest_parameters)
      throw InputError(listing.entry,
                       fmt::format("has over {} bytes of parameters", largest_parameters));
    parameters_.resize(std::max(parameters_.size(), slot.offset + slot.bytes));
    if (slot.preset != no_register) {
      const Word value = preset_value(slot.preset, launch);
      for (std::size_t at = 0; at < std::min(slot.bytes, sizeof(Word)); ++at)
        parameters_[slot.offset + at] = static_cast<std::uint8_t>(value >> (8 * at));
    }
    if (index >= launch.parameters.size() || slot.preset != no_register) continue;
    const Parameter& given = launch.parameters[index];
    std::copy_n(given.bytes.begin(), std::min(given.bytes.size(), slot.bytes),
                parameters_.begin() + static_cast<std::ptrdiff_t>(slot.offset));
    for (const auto& [offset, map] : given.tensor_maps)
      given_maps_[parameter_window + slot.offset + offset] = map;
  }
}

void Memory::clear() {
  tensor_maps = given_maps_;
  shared_.clear();
  local_.clear();
  last_unknown_integer_.reset();
}

Word Memory::load_array(std::size_t index, Word address, int bytes, std::size_t statement) const {
  const Array& array = launch_.arrays[index];
  const Word offset = address - address_of_array(index);
  const auto element = static_cast<Word>(array.element_bytes);
  if (offset >= array.values.size() * element || offset + bytes > array.values.size() * element)
    return Unknown{statement, index}.word();
  Word value = 0;
  for (Word at = offset + bytes; at-- > offset;)
    value = value << 8 |
            (static_cast<Word>(array.values[at / element]) >> (at % element % 8 * 8) & 0xff);
  return value;
}

std::int16_t Memory::constant_at(Word offset) const {
  const auto next = listing_.tables.upper_bound(offset);
  if (next == listing_.tables.begin()) return unknown_byte;
  const auto& [start, bytes] = *std::prev(next);
  return offset - start < bytes.size() ? bytes[offset - start] : unknown_byte;
}

Word Memory::load(Word address, int bytes, std::size_t thread, std::size_t statement) const {
  if (bytes > 8) return Unknown{statement, array_at(address)}.word();
  if (const auto array = array_at(address)) return load_array(*array, address, bytes, statement);
  const Word window = window_of(address);
  Word value = 0;
  for (Word at = address - window + bytes; at-- > address - window;) {
    std::int16_t byte = unknown_byte;
    if (window == parameter_window) {
      byte = at < parameters_.size() ? parameters_[at] : std::int16_t{0};
    } else if (window == shared_window) {
      byte = at < shared_.size() ? shared_[at] : unknown_byte;
    } else if (window != local_window) {
      byte = window == constant_window ? constant_at(at) : unknown_byte;
      if (byte == unknown_byte) return Unknown{statement}.word();
    } else if (const auto found = local_.find(local_key(at, thread)); found != local_.end()) {
      byte = found->second.at(at % 4);
    }
    if (byte == unknown_byte) return last_unknown_integer_.value_or(Unknown{statement}.word());
    value = value << 8 | static_cast<Word>(byte);
  }
  return value;
}

void Memory::store(Word address, int bytes, std::size_t thread, Word value) {
  const Word window = window_of(address);
  if (window != shared_window && window != local_window) return;
  const Word start = low_bits(address, 24);
  const bool known = !is_unknown(value) && bytes <= 8;
  if (const auto array = Unknown::of(value).array;
      is_unknown(value) && array && launch_.arrays[*array].holds_integers)
    last_unknown_integer_ = value;
  if (window == shared_window && !known) {
    for (Word at = start; at < std::min<Word>(start + bytes, shared_.size()); ++at)
      shared_[at] = unknown_byte;
    return;
  }
  if (window == shared_window)
    shared_.resize(std::max<std::size_t>(shared_.size(), start + bytes), unknown_byte);
  for (Word at = start; at < start + bytes; ++at, value >>= 8) {
    const auto byte = known ? static_cast<std::int16_t>(value & 0xff) : unknown_byte;
    (window == shared_window ? shared_[at] : local_[local_key(at, thread)].at(at % 4)) = byte;
  }
}

}  // namespace rooftile::compiled
