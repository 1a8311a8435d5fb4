#pragma once

#include <array>
#include <vector>

#include "sim/gpu/kernel_stats.h"

namespace rooftile::gpu {

// What the pipes and the memory did over a launch's time.
class Recorder {
 public:
  struct PipeSpan {
    Pipe pipe = Pipe::tensor;
    Cycles start;
    Cycles end;
    std::size_t group = 0;  // the next three are as in GroupSpan
    std::size_t instruction = 0;
    double weight = 1;
  };

  // The time for which one instruction held up a warp group.
  struct GroupSpan {
    std::size_t slot = 0;
    std::size_t group = 0;
    bool between_blocks = false;  // it waited for a block, and the next three say nothing
    Opcode opcode = Opcode::wait;
    int barrier = no_barrier;
    int buffer = 0;
    Cycles start;
    Cycles end;
    std::size_t instruction = 0;  // among its group's, from the prologue on
    double weight = 1;            // in a shortened loop, the steps that it stands for
  };

  // One stretch of time, over the whole chip.
  struct Bin {
    PipeCycles busy{};
    Traffic traffic;

    void add(const Bin& other, double share);
  };

  // Without `counts`, the bins stay empty, which is much faster.
  explicit Recorder(bool counts = true) : counts_(counts) {}

  void add_pipe(std::size_t sm, Pipe pipe, Cycles start, Cycles end);
  // The pipes' spans since the last call are this instruction's.
  void add_group(const GroupSpan& span);
  // What `after` has over `before`, divided by `weight`, moved evenly from `start` to `end`.
  void add_traffic(const Traffic& before, const Traffic& after, double weight, Cycles start,
                   Cycles end);

  // Of the first SM only, since the others do much the same.
  [[nodiscard]] const std::vector<PipeSpan>& pipe_spans() const { return pipe_spans_; }
  [[nodiscard]] const std::vector<GroupSpan>& group_spans() const { return group_spans_; }
  [[nodiscard]] const std::vector<Bin>& bins() const { return bins_; }
  [[nodiscard]] Cycles bin_width() const { return bin_width_; }

 private:
  void spread(const Bin& amount, Cycles start, Cycles end);

  bool counts_;
  std::vector<PipeSpan> pipe_spans_;
  std::vector<GroupSpan> group_spans_;
  std::size_t attributed_ = 0;  // of `pipe_spans_`
  std::vector<Bin> bins_;
  Cycles bin_width_{16};
};

}  // namespace rooftile::gpu
