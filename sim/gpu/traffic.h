#pragma once

#include "base/core/units.h"

namespace rooftile::gpu {

// The bytes that reach each level of memory, in one direction.
struct LevelBytes {
  Bytes l2;
  Bytes beyond_l2;
  Bytes dram;
  Bytes crossing;  // between the parts of L2

  void add(const LevelBytes& other, double times) {
    l2 += other.l2 * times;
    beyond_l2 += other.beyond_l2 * times;
    dram += other.dram * times;
    crossing += other.crossing * times;
  }
};

struct Traffic {
  LevelBytes read;
  LevelBytes written;

  [[nodiscard]] Bytes l2() const { return read.l2 + written.l2; }
  [[nodiscard]] Bytes beyond_l2() const { return read.beyond_l2 + written.beyond_l2; }
  [[nodiscard]] Bytes crossing() const { return read.crossing + written.crossing; }
  [[nodiscard]] Bytes dram() const { return read.dram + written.dram; }
};

}  // namespace rooftile::gpu
