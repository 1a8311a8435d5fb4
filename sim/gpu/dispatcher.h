#pragma once

#include <optional>
#include <vector>

#include "sim/gpu/sampling.h"
#include "sim/gpu/traffic.h"

namespace rooftile::gpu {

// What a set of simulated blocks did.
struct Tally {
  Traffic traffic;
  double blocks = 0;
  double steps = 0;
  Cycles slot_time;        // from the end of the slot's previous block to the end of each
  double paced_steps = 0;  // in the second halves of their loops
  Cycles paced_time;
};

// A block, or a piece of one.
struct Task {
  Block block;           // with the steps that are simulated
  Count real_steps = 0;  // that those stand for
  bool has_first_step = true;
  bool has_last_step = true;
  Tally* tally = nullptr;
};

// What is left of a slot's share of the dealt steps.
struct StepShare {
  Count next = 0;
  Count end = 0;
};

// Hands blocks to free slots. A die with an L2 of its own has its own queue of them too.
class Dispatcher {
 public:
  struct GridTallies {
    Tally sample;
    Tally rest;
  };

  Dispatcher(const TileProgram& program, const SamplingPlan& plan, Count dies, Count sms);

  std::optional<Task> next(std::size_t die, std::size_t sm, StepShare& share);

  [[nodiscard]] const std::vector<GridTallies>& tallies() const { return tallies_; }
  [[nodiscard]] const Tally& dealt() const { return dealt_; }

 private:
  std::optional<Count> next_unit(std::size_t die);
  bool has_room_in_tail(std::size_t die, std::size_t sm);
  Task whole_block(Count unit);
  Task next_piece(StepShare& share);
  [[nodiscard]] Task shortened(Task task) const;

  const TileProgram& program_;
  const SamplingPlan& plan_;
  std::vector<Count> taken_;    // from each die's queue
  std::vector<Count> of_tail_;  // that each SM has taken
  Count whole_blocks_ = 0;      // that are simulated
  Count dealt_steps_ = 0;
  Count shares_ = 0;
  std::vector<GridTallies> tallies_;
  Tally dealt_;
};

}  // namespace rooftile::gpu
