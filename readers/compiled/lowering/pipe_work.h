#pragma once

#include "readers/compiled/lowering/phases.h"
#include "sim/gpu/tile_program.h"

namespace rooftile::compiled {

// How much of something each line of source is responsible for.
using Blame = std::map<Place, double>;

struct Sourced {
  gpu::Instruction instruction;
  Blame blame;
};

// An amount of one kind of work, by line.
struct Tally {
  double amount = 0;
  Blame blame;

  void add(const Place& place, double more) {
    if (more <= 0) return;
    amount += more;
    blame[place] += more;
  }
};

// What some events ask of an SM's pipes, beside their accesses of arrays.
class PipeWork {
 public:
  // Every amount counts `scale` times.
  PipeWork(const Events& events, const Kernel& kernel, const gpu::TileProgram& program,
           double scale);

  // They run side by side, and the group goes on when the longest is done.
  [[nodiscard]] std::vector<Sourced> instructions(const gpu::WarpGroup& group) const;

  Tally spilled;  // bytes, to local memory
  Tally refilled;

 private:
  void add(const Event& event, double times);

  const Kernel& kernel_;
  const gpu::TileProgram& program_;
  Cycles latency_;
  Tally vector_;  // these four in a warp's instructions
  Tally integer_;
  Tally special_;
  Tally other_;
  Tally shared_;    // bytes
  Tally products_;  // FLOP, of those that the warps wait for
};

// A product's FLOP, as those of the program's own format and instruction that take as long.
Flops flops_in(const gpu::TileProgram& program, const Device& device, const Product& product,
               Flops flops);

// Refuses a product that the device has no hardware for.
std::size_t matrix_instruction_of(const Product& product, const Device& device,
                                  const std::string& place);

}  // namespace rooftile::compiled
