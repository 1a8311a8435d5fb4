#pragma once

#include "arch/device.h"
#include "sim/gpu/tile_program.h"

namespace rooftile::kernel {

// What turns a Path into a time.
struct Pace {
  Hertz clock;
  Seconds trip;  // until all the tiles of a step have come
};

// A chain of dependent work: cycles of the SM, hits in L2, and trips that may go on to DRAM.
struct Path {
  Cycles cycles;
  Seconds fixed;
  double trips = 0;

  [[nodiscard]] Seconds at(Pace pace) const {
    return cycles / pace.clock + fixed + pace.trip * trips;
  }
  Path operator+(const Path& other) const {
    return {cycles + other.cycles, fixed + other.fixed, trips + other.trips};
  }
  Path operator*(double times) const { return {cycles * times, fixed * times, trips * times}; }
};

// The chains that a block must follow however little else the device does.
struct BlockPaths {
  Path step;              // the longest way through one step of one group
  Path stage_cycle;       // from freeing a stage until it is free again
  Path copying;           // a step's share of the wait for copies, where few may be in flight
  Path turns;             // the parts of a step that groups run one at a time
  Path refill;            // by which a persistent block's next tiles come after its epilogue
  Path ends;              // prologue and epilogue
  Path fill;              // until the first step can compute
  Cycles first_transfer;  // the part of that in which its tiles pass the port
  double stages = 0;
  bool ends_overlap = false;  // other warps run the epilogue, beside the next block's loop
};

// Where groups differ, the one that is slowest with trips of `trip` counts.
BlockPaths trace_block(const gpu::TileProgram& program, const Device& device, Seconds trip);

// What a block's epilogue takes more when it is one of stream-K's pieces.
Path trace_piece(const gpu::TileProgram& program, const Device& device);

}  // namespace rooftile::kernel
