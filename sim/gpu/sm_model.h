#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sim/gpu/dispatcher.h"
#include "sim/gpu/microcode.h"
#include "sim/gpu/recorder.h"
#include "sim/gpu/sm_port.h"

namespace rooftile::gpu {

// What the SMs of one simulation share.
struct Chip {
  const Device& device;
  const TileProgram& program;
  const Microcode& code;
  Hertz clock;
  MemorySystem& memory;
  Dispatcher& dispatcher;
  std::vector<BlockSpan>& timeline;
  Recorder* recorder;  // null unless someone watches
};

// One SM: slots for resident blocks, whose warp groups take turns on its pipes in order of time.
// SMs meet only in memory and at the dispatcher, so each runs ahead by itself between those.
class SmModel {
 public:
  SmModel(const Chip& chip, std::size_t index, std::size_t slots);
  SmModel(const SmModel&) = delete;  // groups point into the slots
  SmModel(SmModel&&) = default;

  // A slot that is not `used` stays empty.
  void start_slot(std::size_t slot, bool used);

  // Runs until it needs memory or the dispatcher later than `horizon`, the other SMs' next event.
  // Returns the time of that need, or `never`.
  Cycles run(Cycles horizon);

  [[nodiscard]] Cycles finish() const;
  // With the steps that shortened loops left out.
  [[nodiscard]] Cycles extended_finish() const;
  [[nodiscard]] SmCycles cycles_until(Cycles end) const;
  [[nodiscard]] Count events() const { return events_; }
  // Who waits for what, if a block is stuck; otherwise "".
  [[nodiscard]] std::string stuck_groups() const;

 private:
  struct Phase {
    Cycles time;
    Count arrivals = 0;  // over all the phases that have used this entry
  };

  struct RunningTask : Task {
    Cycles start;
    Cycles finish;
    Cycles halfway;  // when the last group was at the middle of its loop
    Cycles loop_end;
    double weight = 1;
    std::uint64_t identity = 0;
    std::size_t groups_left = 0;
  };

  struct Group;

  struct Slot {
    // By the parity of their number: a persistent block works on two at once.
    std::array<RunningTask, 2> tasks;
    Count claimed = 0;
    Count retired = 0;
    bool exhausted = false;
    StepShare share;
    Cycles finish;
    Cycles left_out;  // the time of the steps that shortened loops skipped
    Phase* phases = nullptr;
    Group* groups = nullptr;
  };

  struct Group {
    const MicroOp* op = nullptr;
    Cycles time;
    Slot* slot = nullptr;
    RunningTask* task = nullptr;
    const void* awaited = nullptr;  // a Phase, or its Slot when it needs the next block
    Count step = 0;
    Count halfway_step = -1;
    Count steps_done = 0;  // over all its blocks, which numbers the phases
    Count blocks_done = 0;
    std::size_t index = 0;
    SmState delay = SmState::dispatch;  // what last held it up
    SmState earlier_delay = SmState::dispatch;
    Cycles delayed_since;
    Cycles recorded_until;

    void delay_until(Cycles until, SmState reason) {
      if (until <= time) return;
      if (reason != delay) {
        earlier_delay = std::exchange(delay, reason);
        delayed_since = time;
      }
      time = until;
    }
  };

  // Why a group stopped running.
  enum class Outcome { went_on, gave_way, blocked, needs_turn };

  Outcome advance(Group& group);
  Outcome execute(Group& group, const MicroOp& op);
  Outcome compute(Group& group, const MicroOp& op);
  Outcome transfer(Group& group, const MicroOp& op);
  Outcome wait(Group& group, const MicroOp& op);
  Outcome begin_block(Group& group);
  void begin_loop(Group& group, const MicroOp& op);
  static void end_step(Group& group, const MicroOp& op);
  void end_block(Group& group, const MicroOp& op);

  [[nodiscard]] Outcome take_turn(const Group& group) const;
  Cycles reserve(Cycles now, const InstructionTiming& timing);
  void record_pipes(const InstructionTiming& timing) const;
  void record_group(Group& group, const MicroOp& op) const;
  void charge_gap(const Group& group);
  void complete(Group& group, const MicroOp& op, Cycles time, SmState reason);
  void signal(const Group& group, const MicroOp& op, Cycles time);
  void wake(const Slot& slot, const void* awaited);
  void claim(Slot& slot, Cycles now);
  void retire(Slot& slot, const RunningTask& task);

  const Chip& chip_;
  Recorder* recorder_;
  std::size_t index_;
  std::size_t die_;
  std::size_t l2_part_;
  std::size_t groups_per_block_;
  int phase_bits_;
  Cycles barrier_latency_;
  SmPort port_;
  PipeCycles pipe_free_{};
  std::vector<Cycles> ready_;  // when each group can run, or `never`
  std::vector<Group> groups_;
  std::vector<Slot> slots_;
  std::vector<Phase> phases_;
  Cycles next_turn_;  // of this SM's other groups
  Cycles horizon_;    // of the other SMs
  Cycles paused_at_;
  Cycles computing_until_;
  SmCycles spent_{};
  Count events_ = 0;
};

}  // namespace rooftile::gpu
