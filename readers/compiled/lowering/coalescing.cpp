#include "readers/compiled/lowering/coalescing.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "readers/compiled/evaluation/registers.h"

namespace rooftile::compiled {
namespace {

constexpr Word bank_bytes = 4;
constexpr Word most_banks = 256;

template <class Words>
void keep_distinct(Words& words, std::size_t from = 0) {
  const auto begin = words.begin() + static_cast<std::ptrdiff_t>(from);
  std::sort(begin, words.end());
  words.erase(std::unique(begin, words.end()), words.end());
}

}  // namespace

// A pass serves as many neighbouring lanes as fill the banks, or twice as many where they read in
// pairs. Lanes that read the same word share it.
Count bank_passes(std::span<const Word> addresses, Word lanes, int bytes, const Sm& sm) {
  const Word banks =
      std::clamp<Word>(static_cast<Word>(sm.shared_bandwidth.value()) / bank_bytes, 1, most_banks);
  const Word words_each = std::max<Word>(1, bytes / bank_bytes);
  std::size_t together = std::max<Word>(1, banks / words_each);
  const auto read_in_pairs = [&](std::size_t distance) {
    bool all = true;
    each_bit(lanes, [&](std::size_t lane) {
      const std::size_t other = lane ^ distance;
      all &= (lanes >> other & 1) == 0 || addresses[lane] == addresses[other];
    });
    return all;
  };
  if (words_each > 1 && (read_in_pairs(1) || read_in_pairs(2))) together *= 2;
  Count passes = 0;
  std::vector<Word> words;
  for (std::size_t first = 0; first < addresses.size(); first += together) {
    words.clear();
    each_bit(low_bits(lanes >> first, together), [&](std::size_t lane) {
      words.push_back(addresses[first + lane] / bank_bytes / words_each);
    });
    keep_distinct(words);
    std::array<std::uint8_t, most_banks> rows{};
    std::uint8_t most = 0;
    for (const Word word : words) most = std::max(most, ++rows.at(word * words_each % banks));
    passes += most;
  }
  return passes;
}

Count most_on_one_word(std::span<const Word> addresses, Word lanes) {
  std::map<Word, Count> counts;
  Count most = 0;
  each_bit(lanes, [&](std::size_t lane) { most = std::max(most, ++counts[addresses[lane]]); });
  return most;
}

Count coalesce(std::span<const Word> addresses, Word lanes, int bytes, const Device& device,
               std::vector<Word>& sectors) {
  const std::size_t first = sectors.size();
  each_bit(lanes, [&](std::size_t lane) {
    const Word last = (addresses[lane] + bytes - 1) / sector_bytes;
    for (Word sector = addresses[lane] / sector_bytes; sector <= last; ++sector) {
      if (sectors.size() == first || sectors.back() != sector) sectors.push_back(sector);
    }
  });
  keep_distinct(sectors, first);
  const Word in_line = std::max<Word>(1, static_cast<Word>(device.l2.line.value()) / sector_bytes);
  Count lines = 0;
  for (std::size_t at = first; at < sectors.size(); ++at)
    lines += at == first || sectors[at] / in_line != sectors[at - 1] / in_line ? 1 : 0;
  return lines;
}

Rows rows_of(std::vector<Word> sectors) {
  keep_distinct(sectors);
  std::vector<Word> pitches;
  for (std::size_t at = 1, start = 0; at < sectors.size(); ++at) {
    if (sectors[at] == sectors[at - 1] + 1) continue;
    pitches.push_back(sectors[at] - sectors[start]);
    start = at;
  }
  if (pitches.empty()) return {};
  std::ranges::sort(pitches);
  const double length = std::round(as_double(sectors.size()) / as_double(pitches.size() + 1));
  return {Bytes(length * sector_bytes),
          Bytes(product(pitches[(pitches.size() - 1) / 2], sector_bytes))};
}

}  // namespace rooftile::compiled
