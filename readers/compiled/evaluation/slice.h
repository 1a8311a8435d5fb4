#pragma once

#include <functional>

#include "readers/compiled/assembly/flow.h"

namespace rooftile::compiled {

// The part of a listing that decides its branches and the operands of some effects. Most of a
// kernel is arithmetic on data, which is in no slice.
struct Slice {
  struct Step {
    std::size_t statement = 0;
    std::vector<const Calculation*> calculations;
    bool acts = false;      // its effect changes the control flow, or a value that is needed
    bool observed = false;  // its effect is one of those
  };

  std::vector<std::vector<Step>> blocks;  // as the flow numbers them
  bool varies_by_block = false;           // it reads a block's index
  bool reads_arrays = false;
  bool reads_shared = false;
};

Slice slice_of(const Listing& listing, const Flow& flow,
               const std::function<bool(std::size_t statement)>& observed);

// The operands that say where and whether a statement's effect takes place.
std::vector<Operand> effect_operands(const Statement& statement);

// The registers that a statement's effect fills.
std::vector<Register> loaded_registers(const Statement& statement);

}  // namespace rooftile::compiled
