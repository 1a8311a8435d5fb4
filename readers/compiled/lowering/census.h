#pragma once

#include "readers/compiled/evaluation/evaluator.h"

namespace rooftile::compiled {

// Each warp's iteration of each loop.
class LoopCounter {
 public:
  LoopCounter(const Flow& flow, std::size_t warps)
      : flow_(flow), warps_(warps), previous_(warps, -1), iterations_(flow.loops.size() * warps) {}

  // Gives the loop whose header the basic block is, or no_loop.
  int enter(int block, Word warps);
  // From 0, since the warp last came to the loop from outside.
  [[nodiscard]] Count iteration(int loop, std::size_t warp) const {
    return iterations_[loop * warps_ + warp];
  }

 private:
  const Flow& flow_;
  std::size_t warps_;
  std::vector<int> previous_;  // basic block
  std::vector<Count> iterations_;
};

// How often one block's warps run each part of the listing.
class Census {
 public:
  Census(const Flow& flow, std::size_t warps);

  [[nodiscard]] double visits(int block, std::size_t warp) const {
    return visits_[block * warps_ + warp];
  }
  [[nodiscard]] double entries(int loop, std::size_t warp) const {
    return entries_[loop * warps_ + warp];
  }
  [[nodiscard]] double iterations(int loop, std::size_t warp) const {
    return visits(flow_->loops[loop].header, warp);
  }

  // The weight of all that the first warp runs, once for each lane that takes part.
  double first_warps_weight = 0;

 private:
  friend class Kernel;
  friend class Counter;

  const Flow* flow_;
  std::size_t warps_;
  std::vector<double> visits_;
  std::vector<double> entries_;
};

// A listing with its launch, and what every stage of the lowering asks of them.
class Kernel {
 public:
  Kernel(const Listing& own, const Launch& launched, const Device& target);

  [[nodiscard]] Count blocks() const { return launch.grid[0] * launch.grid[1] * launch.grid[2]; }
  [[nodiscard]] Dimensions cluster() const { return listing.cluster.value_or(launch.cluster); }
  [[nodiscard]] std::size_t warps() const { return evaluator.warps(); }
  [[nodiscard]] const Slice& control() const { return control_; }

  // Only the first `warps` are counted for sure. In a cluster, its first block stands for the
  // others, since that one may issue the products of all.
  const Census& census(Count block, std::size_t warps);

  // A rough count of the instructions that a warp runs in some basic blocks, to tell which matter.
  [[nodiscard]] double weight(const Census& census, std::size_t warp, int first, int end) const;
  [[nodiscard]] double weight(const Census& census, std::size_t warp, int loop) const;
  // Whether a statement in the basic blocks that the warp runs there has such an effect.
  [[nodiscard]] bool runs(const Census& census, std::size_t warp, int first, int end,
                          bool (*is_such)(const Effect&)) const;

  const Listing& listing;
  const Launch& launch;
  const Device& device;
  const Flow flow;
  Evaluator evaluator;

 private:
  Slice control_;
  std::vector<double> weights_;  // of one visit to each basic block
  std::map<std::pair<Count, std::size_t>, Census> censuses_;
};

// These may be of global memory; an address without a window is known only when it is evaluated.
bool is_global(const Effect& effect);
bool reads_global(const Effect& effect);
bool writes_global(const Effect& effect);

// Numbers below `count` that are spread without a pattern, and are the same in every run.
Count scattered(Count index, Count count);

}  // namespace rooftile::compiled
