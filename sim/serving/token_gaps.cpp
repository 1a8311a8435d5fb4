#include "sim/serving/token_gaps.h"

#include <bit>

namespace rooftile {

void TokenGaps::add(Seconds gap, double count) {
  if (count <= 0) return;
  // A positive float's upper 16 bits rise with its value, in 128 steps for each doubling.
  Bin& bin = bins_[std::bit_cast<std::uint32_t>(static_cast<float>(gap.value())) >> 16U];
  bin.count += count;
  bin.sum += gap * count;
  count_ += count;
}

Seconds TokenGaps::percentile(double percent) const {
  double rank = count_ * percent / 100;
  auto bin = bins_.begin();
  for (; std::next(bin) != bins_.end() && rank > bin->second.count; ++bin)
    rank -= bin->second.count;
  return bin->second.sum / bin->second.count;
}

}  // namespace rooftile
