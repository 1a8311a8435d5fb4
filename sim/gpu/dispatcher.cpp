#include "sim/gpu/dispatcher.h"

#include <cmath>

namespace rooftile::gpu {

Dispatcher::Dispatcher(const TileProgram& program, const SamplingPlan& plan, Count dies, Count sms)
    : program_(program), plan_(plan), taken_(dies), of_tail_(sms), tallies_(plan.grids.size()) {
  for (const GridPlan& grid : plan.grids) whole_blocks_ += grid.blocks - grid.skipped;
  dealt_steps_ = program.dealt_blocks * program.grids.back().block_at(0).steps();
  shares_ = std::min(plan.wave, dealt_steps_);
}

// The units of launch are the whole blocks, and then the shares of the dealt steps.
std::optional<Count> Dispatcher::next_unit(std::size_t die) {
  const Count units = whole_blocks_ + shares_;
  const auto dies = static_cast<Count>(taken_.size());
  const Count taken = taken_[die]++;
  const Count run = program_.keeps_neighbours_together ? plan_.wave / dies : 1;
  const Count round_start = taken / run * run * dies;
  // The last round is shared evenly too.
  const Count in_round = std::clamp<Count>(units - round_start, 0, run * dies);
  // Runs go to the dies back and forth, so that no die gets the longest blocks of every round.
  const bool backwards = run > 1 && taken / run % 2 == 1;
  const Count place = backwards ? dies - 1 - static_cast<Count>(die) : static_cast<Count>(die);
  const Count first = ceil_div(in_round * place, dies);
  const Count end = ceil_div(in_round * (place + 1), dies);
  if (first + taken % run >= end) return std::nullopt;
  return round_start + first + taken % run;
}

Task Dispatcher::whole_block(Count unit) {
  std::size_t index = 0;
  while (unit >= plan_.grids[index].blocks - plan_.grids[index].skipped) {
    unit -= plan_.grids[index].blocks - plan_.grids[index].skipped;
    ++index;
  }
  const GridPlan& grid = plan_.grids[index];
  const bool sampled = unit >= plan_.wave && unit < grid.sample_end;
  return {
      .block = program_.grids[index].block_at(unit < grid.sample_end ? unit : unit + grid.skipped),
      .tally = sampled ? &tallies_[index].sample : &tallies_[index].rest};
}

Task Dispatcher::next_piece(StepShare& share) {
  const Grid& grid = program_.grids.back();
  const Count steps = dealt_steps_ / program_.dealt_blocks;
  const Count first = share.next % steps;
  const Count end = std::min(steps, first + share.end - share.next);
  Task task{.block = grid.block_at(plan_.grids.back().blocks + share.next / steps),
            .has_first_step = first == 0,
            .has_last_step = end == steps,
            .tally = &dealt_};
  task.block.end_step = task.block.first_step + end;
  task.block.first_step += first;
  share.next += end - first;
  return task;
}

Task Dispatcher::shortened(Task task) const {
  Block& block = task.block;
  task.real_steps = block.steps();
  if (plan_.loop_stride > 1 && task.real_steps > 0) {
    block.first_step = std::llround(as_double(block.first_step) / plan_.loop_stride);
    block.end_step = std::max<Count>(block.first_step + 1,
                                     std::llround(as_double(block.end_step) / plan_.loop_stride));
  }
  return task;
}

// An SM's schedulers favour its oldest warps, so its blocks end one by one, and every SM gets its
// part of a last, partial wave. The engine's pipes serve in order of arrival, so there they end
// together, and the SM that is first by a few cycles would fill all its slots.
bool Dispatcher::has_room_in_tail(std::size_t die, std::size_t sm) {
  const Count dies = std::ssize(taken_);
  const Count tail = whole_blocks_ % plan_.wave;
  if (!program_.spreads_tail || taken_[die] * dies < whole_blocks_ - tail) return true;
  return of_tail_[sm]++ <
         ceil_div(ceil_div(tail, dies), std::max<Count>(1, std::ssize(of_tail_) / dies));
}

std::optional<Task> Dispatcher::next(std::size_t die, std::size_t sm, StepShare& share) {
  if (share.next == share.end) {
    if (!has_room_in_tail(die, sm)) return std::nullopt;
    const std::optional<Count> unit = next_unit(die);
    if (!unit) return std::nullopt;
    if (*unit < whole_blocks_) return shortened(whole_block(*unit));
    const Count index = *unit - whole_blocks_;
    share = {dealt_steps_ * index / shares_, dealt_steps_ * (index + 1) / shares_};
  }
  return shortened(next_piece(share));
}

}  // namespace rooftile::gpu
