#pragma once

#include <map>
#include <unordered_map>

#include "readers/compiled/assembly/listing.h"
#include "readers/compiled/evaluation/value.h"

namespace rooftile::compiled {

constexpr Word window_of(Word address) { return address >> window_bits << window_bits; }
constexpr Word in_window(Word window, Word address) { return window | low_bits(address, 24); }

// The values that one block can see in memory. Global memory keeps what the launch gave, whatever
// is stored to it.
class Memory {
 public:
  Memory(const Listing& listing, const Launch& launch);

  // For a new block.
  void clear();

  [[nodiscard]] std::optional<std::size_t> array_at(Word address) const {
    const Word index = (address >> window_bits) - 1;
    return index < launch_.arrays.size() ? std::optional(index) : std::nullopt;
  }

  // Of up to 8 bytes. An unknown value is put down to `statement`.
  [[nodiscard]] Word load(Word address, int bytes, std::size_t thread, std::size_t statement) const;
  void store(Word address, int bytes, std::size_t thread, Word value);

  // By their addresses.
  std::map<Word, TensorMap> tensor_maps;

 private:
  [[nodiscard]] Word load_array(std::size_t index, Word address, int bytes,
                                std::size_t statement) const;

  [[nodiscard]] std::int16_t constant_at(Word offset) const;

  const Listing& listing_;
  const Launch& launch_;
  std::vector<std::uint8_t> parameters_;
  std::map<Word, TensorMap> given_maps_;
  // The known bytes of shared and local memory, by their addresses; -1 for the others.
  std::vector<std::int16_t> shared_;
  std::unordered_map<Word, std::array<std::int16_t, 4>> local_;
  std::optional<Word> last_unknown_integer_;  // that was stored, as the likely cause of others
};

}  // namespace rooftile::compiled
