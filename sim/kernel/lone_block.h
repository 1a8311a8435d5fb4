#pragma once

#include "sim/gpu/instruction_timing.h"
#include "sim/kernel/block_paths.h"

namespace rooftile::kernel {

// The longest chain through a block that has its SM and the memory to itself.
struct LoneBlock {
  Path step;  // once its pipeline has settled
  Path rest;  // all else
};

// Follows every instruction through a few steps, so it holds for a program of any shape. Of two
// chains, the longer one at `pace` counts.
LoneBlock follow_lone_block(const gpu::TileProgram& program, const Device& device, Pace pace);

// The time of a tile on its way into or out of an SM.
Cycles transfer_time(const gpu::Instruction& instruction, const gpu::InstructionTiming& timing,
                     const gpu::TileProgram& program, const Device& device);

}  // namespace rooftile::kernel
