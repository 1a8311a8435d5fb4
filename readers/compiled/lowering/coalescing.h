#pragma once

#include <span>
#include <vector>

#include "arch/device.h"
#include "readers/compiled/launch.h"

// What one warp's access costs, from its threads' addresses.
namespace rooftile::compiled {

inline constexpr Word sector_bytes = 32;

// The passes that shared memory needs, each of which reads one 4-byte word from every bank.
// `addresses` are those of the lanes whose bits are set.
Count bank_passes(std::span<const Word> addresses, Word lanes, int bytes, const Sm& sm);

// The most lanes that have the same address.
Count most_on_one_word(std::span<const Word> addresses, Word lanes);

// Appends the numbers of the distinct sectors, and gives the passes through L1: one for each line.
Count coalesce(std::span<const Word> addresses, Word lanes, int bytes, const Device& device,
               std::vector<Word>& sectors);

// The runs of consecutive sectors in a tile.
struct Rows {
  Bytes row;    // their mean length; 0 if there is only one
  Bytes pitch;  // the median distance between their starts
};

Rows rows_of(std::vector<Word> sectors);

}  // namespace rooftile::compiled
