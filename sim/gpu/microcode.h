#pragma once

#include <vector>

#include "sim/gpu/kernel_stats.h"

namespace rooftile::gpu {

// An instruction with its timing worked out, or a step of the control flow around them.
struct MicroOp {
  enum class Kind : std::uint8_t {
    compute,
    scalar,
    read,
    write,
    wait,
    arrive,
    begin_block,
    begin_loop,
    end_step,
    end_block,
  };

  Kind kind = Kind::arrive;
  Opcode opcode = Opcode::arrive;
  Pieces pieces = Pieces::all;
  bool in_loop = false;
  bool alongside = false;
  bool phase_per_step = false;  // of its barrier
  // The pipe that a computation counts for, or what a wait waits for.
  SmState state = SmState::dependency;
  int barrier = no_barrier;
  int arrivals = 0;  // that complete a phase of its barrier
  Count lag = 0;
  std::ptrdiff_t jump = 0;  // past the loop, or back to a start
  InstructionTiming timing;
  TileAddress tile;
  Bytes bytes;
  Bytes own_bytes;
  Bytes received;
  double l2_cost = 1;
  std::size_t instruction = 0;  // among its group's, from the prologue on
};

// A tile program made ready for one device.
struct Microcode {
  std::vector<std::vector<MicroOp>> groups;
  std::size_t barriers = 0;
  int phase_bits = 1;  // each barrier remembers its last 2^phase_bits phases
};

Microcode assemble(const TileProgram& program, const Device& device);

}  // namespace rooftile::gpu
