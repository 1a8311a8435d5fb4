#include "readers/compiled/lowering/census.h"

#include <cmath>
#include <numbers>

namespace rooftile::compiled {
namespace {

double weight_of(const Statement& statement) {
  constexpr double of_access = 4;
  constexpr double of_tile = 64;
  const Issue& issue = statement.issue;
  const double own = issue.vector + issue.integer + issue.special + issue.other + issue.shuffles;
  if (const auto* product = std::get_if<Product>(&statement.effect))
    return own + (product->described ? of_tile : product->flops / Flops(1024));
  if (std::holds_alternative<BulkCopy>(statement.effect)) return own + of_tile;
  return own + (is_global(statement.effect) ? of_access : statement.effect.index() != 0 ? 1 : 0);
}

std::optional<Access::Kind> global_kind(const Effect& effect) {
  if (const auto* copy = std::get_if<BulkCopy>(&effect)) return copy->kind;
  const auto* access = std::get_if<Access>(&effect);
  if (access == nullptr || access->window != 0 || access->kind == Access::Kind::prefetch)
    return std::nullopt;
  return access->kind;
}

}  // namespace

class Counter final : public Observer {
 public:
  Counter(const Slice& slice, const std::vector<double>& weights, Census& census)
      : slice_(slice), weights_(weights), census_(census), loops_(*census.flow_, census.warps_) {}

  const Slice* enter(int block, const Threads& threads) override {
    const int loop = loops_.enter(block, threads.warps);
    each_bit(threads.warps, [&](std::size_t warp) {
      ++census_.visits_[block * census_.warps_ + warp];
      if (loop != no_loop && loops_.iteration(loop, warp) == 0)
        ++census_.entries_[loop * census_.warps_ + warp];
    });
    census_.first_warps_weight += weights_[block] * std::popcount(threads.lanes[0]);
    return &slice_;
  }

 private:
  const Slice& slice_;
  const std::vector<double>& weights_;
  Census& census_;
  LoopCounter loops_;
};

bool is_global(const Effect& effect) { return global_kind(effect).has_value(); }

bool reads_global(const Effect& effect) {
  return global_kind(effect) == Access::Kind::load || global_kind(effect) == Access::Kind::copy;
}

bool writes_global(const Effect& effect) { return is_global(effect) && !reads_global(effect); }

Count scattered(Count index, Count count) {
  const double turns = as_double(index + 1) * std::numbers::phi;
  return std::min(count - 1, static_cast<Count>((turns - std::floor(turns)) * as_double(count)));
}

int LoopCounter::enter(int block, Word warps) {
  int loop = flow_.blocks[block].loop;
  if (loop != no_loop && flow_.loops[loop].header != block) loop = no_loop;
  each_bit(warps, [&](std::size_t warp) {
    if (loop != no_loop) {
      Count& iteration = iterations_[loop * warps_ + warp];
      iteration = flow_.loops[loop].contains(previous_[warp]) ? iteration + 1 : 0;
    }
    previous_[warp] = block;
  });
  return loop;
}

Census::Census(const Flow& flow, std::size_t warps)
    : flow_(&flow),
      warps_(warps),
      visits_(flow.blocks.size() * warps),
      entries_(flow.loops.size() * warps) {}

Kernel::Kernel(const Listing& own, const Launch& launched, const Device& target)
    : listing(own),
      launch(launched),
      device(target),
      flow(flow_of(own)),
      evaluator(own, flow, launched, target.sm.count),
      control_(slice_of(own, flow, [](std::size_t) { return false; })) {
  for (const BasicBlock& block : flow.blocks) {
    double& sum = weights_.emplace_back();
    for (std::size_t at = block.first; at < block.end; ++at)
      sum += weight_of(listing.statements[at]);
  }
}

const Census& Kernel::census(Count block, std::size_t warps) {
  const Dimensions cluster = this->cluster();
  const Count x = launch.grid[0];
  block -= block % x % cluster[0] + block / x % launch.grid[1] % cluster[1] * x;
  if (!control_.varies_by_block) block = 0;
  if (control_.reads_shared || censuses_.contains({block, this->warps()})) warps = this->warps();
  const auto [known, fresh] = censuses_.try_emplace({block, warps}, flow, this->warps());
  if (fresh) {
    Counter counter(control_, weights_, known->second);
    evaluator.run(block, warps, counter);
  }
  return known->second;
}

double Kernel::weight(const Census& census, std::size_t warp, int first, int end) const {
  double sum = 0;
  for (int block = first; block < end; ++block) sum += weights_[block] * census.visits(block, warp);
  return sum;
}

double Kernel::weight(const Census& census, std::size_t warp, int loop) const {
  if (loop == no_loop) return weight(census, warp, 0, static_cast<int>(flow.blocks.size()));
  return weight(census, warp, flow.loops[loop].header, flow.loops[loop].end);
}

bool Kernel::runs(const Census& census, std::size_t warp, int first, int end,
                  bool (*is_such)(const Effect&)) const {
  for (int block = first; block < end; ++block) {
    if (census.visits(block, warp) == 0) continue;
    for (std::size_t at = flow.blocks[block].first; at < flow.blocks[block].end; ++at) {
      if (is_such(listing.statements[at].effect)) return true;
    }
  }
  return false;
}

}  // namespace rooftile::compiled
