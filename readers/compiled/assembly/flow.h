#pragma once

#include <vector>

#include "readers/compiled/assembly/listing.h"

// The control-flow graph of a list of instructions, with its loops.
namespace rooftile::compiled {

inline constexpr int no_loop = -1;
inline constexpr int unreachable = -1;

struct BasicBlock {
  std::size_t first = 0;  // instruction
  std::size_t end = 0;
  std::vector<int> successors;
  int loop = no_loop;  // the innermost
};

// The basic blocks from `header` to just before `end`.
struct Loop {
  int header = 0;
  int end = 0;
  int parent = no_loop;

  [[nodiscard]] bool contains(int block) const { return block >= header && block < end; }
};

// Basic blocks are numbered so that only a loop's back edges go backwards, and a loop comes whole
// before what follows it. Threads that take the lowest block first therefore reconverge.
struct Flow {
  std::vector<BasicBlock> blocks;
  std::vector<Loop> loops;    // each after its parent
  std::vector<int> block_of;  // each instruction, or `unreachable`

  [[nodiscard]] int loop_of(std::size_t instruction) const {
    return block_of[instruction] == unreachable ? no_loop : blocks[block_of[instruction]].loop;
  }
  // Whether `inner` is `outer` or lies in it. Everything lies in no_loop.
  [[nodiscard]] bool nests(int inner, int outer) const {
    return outer == no_loop || (inner != no_loop && loops[outer].contains(loops[inner].header));
  }
};

// From the instructions that can follow each one. The first is the entry.
Flow flow_of(const std::vector<std::vector<std::size_t>>& successors);
Flow flow_of(const Listing& listing);

}  // namespace rooftile::compiled
