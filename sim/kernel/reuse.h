#pragma once

#include <span>

#include "sim/gpu/tile_program.h"
#include "sim/gpu/traffic.h"

namespace rooftile::kernel {

// The share of a set of bytes that is still cached after `distance` other bytes went through.
// Hashed sets make this a slope rather than a cliff.
inline double surviving_share(Bytes distance, Bytes capacity) {
  return capacity > Bytes(0) ? std::clamp(2 - distance / capacity, 0.0, 1.0) : 0;
}

// Whether an earlier instruction of `section` has just read the tile that `instruction` reads.
bool rereads(std::span<const gpu::Instruction> section, const gpu::Instruction& instruction);

// Reads as the plain bytes that would take each level as long, so with short rows, merged requests
// and the opening of DRAM's rows.
struct ReadLoad {
  gpu::LevelBytes load;
  Bytes asked;  // of L2

  void add(const ReadLoad& other) {
    load.add(other.load, 1);
    asked += other.asked;
  }
};

struct TrafficEstimate {
  gpu::Traffic total;
  std::vector<ReadLoad> reads;  // of each grid's whole blocks, and last of the dealt blocks
};

// The bytes at each level of memory, in closed form. Blocks that run together share a tile; later
// ones find it again if what was touched in between fits in the cache.
TrafficEstimate estimate_traffic(const gpu::TileProgram& program,
                                 std::span<const gpu::StepSummary> steps, const Device& device,
                                 double wave);

}  // namespace rooftile::kernel
