#include "readers/compiled/lowering/probe.h"

#include <algorithm>

namespace rooftile::compiled {

// A loop that refills the slot of an earlier step has nothing to load in its first ones.
constexpr Count probed_steps = 3;

class ProbeRun final : public Observer {
 public:
  ProbeRun(Prober& prober, Count last_tile, std::map<Count, Footprints>& tiles)
      : prober_(prober),
        kernel_(prober.kernel_),
        last_tile_(last_tile),
        tiles_(tiles),
        loops_(kernel_.flow, kernel_.warps()),
        counter_(kernel_.flow, prober.roles_, kernel_.warps()),
        seen_in_(kernel_.listing.statements.size(), -1) {}

  // Only a loop's first iterations show anything new, unless the loop is over the tiles.
  const Slice* enter(int block, const Threads& threads) override {
    loops_.enter(block, threads.warps);
    counter_.enter(block, threads.warps);
    const std::size_t warp = threads.first_warp();
    const Role& role = *std::ranges::find_if(
        prober_.roles_.all, [&](const Role& own) { return (own.warps >> warp & 1) != 0; });
    if (counter_.tile(warp) > last_tile_)
      return prober_.roles_.all.size() == 1 ? nullptr : &kernel_.control();
    const Flow& flow = kernel_.flow;
    int repeating = no_loop;
    for (int loop = flow.blocks[block].loop; loop != no_loop; loop = flow.loops[loop].parent) {
      const bool is_over_tiles =
          role.tile_loop != no_loop &&
          (flow.nests(role.tile_loop, loop) || (loop != role.main && flow.nests(role.main, loop)));
      if (!is_over_tiles && loops_.iteration(loop, warp) >= (loop == role.main ? probed_steps : 1))
        repeating = loop;
    }
    return &prober_.slice_without(repeating);
  }

  void observe(std::size_t statement, const Threads& threads, const Threads& running) override {
    const Count tile = counter_.tile(running.first_warp());
    if (seen_in_[statement] == tile) return;
    const Effect& effect = kernel_.listing.statements[statement].effect;
    const auto* access = std::get_if<Access>(&effect);
    const Footprint own = access != nullptr ? footprint_of(*access, threads, running)
                                            : footprint_of(std::get<BulkCopy>(effect), threads);
    const std::optional<std::size_t> array = kernel_.evaluator.memory().array_at(own.address);
    if (!array) return;
    seen_in_[statement] = tile;
    const Family family = family_of(kernel_, statement, *array);
    tiles_[tile]
        .try_emplace(family, Footprint{own.address, 0, own.multicast})
        .first->second.bytes += own.bytes;
  }

 private:
  Footprint footprint_of(const Access& access, const Threads& threads, const Threads& running) {
    Evaluator& evaluator = kernel_.evaluator;
    Threads inside;
    double lanes = 0;
    each_bit(threads.warps, [&](std::size_t warp) {
      inside.add(warp, evaluator.lanes_in_bounds(access, warp, threads.lanes[warp]));
      lanes += std::popcount(inside.lanes[warp]);
    });
    const Threads& first = inside.warps != 0 ? inside : running;
    if (inside.warps == 0 &&
        is_unknown(evaluator.read(access.address, first.first_warp())[first.first_lane()]))
      return {};
    return {evaluator.address(access, first.first_warp(), first.first_lane()),
            lanes * access.bytes};
  }

  [[nodiscard]] Footprint footprint_of(const BulkCopy& copy, const Threads& threads) const {
    if (threads.warps == 0) return {};
    const BulkTile tile = kernel_.evaluator.tile(copy, threads.first_warp(), threads.first_lane());
    const Word receivers =
        kernel_.evaluator.value(copy.multicast, threads.first_warp(), threads.first_lane());
    return {tile.address, as_double(tile.inside), std::popcount(low_bits(receivers, 16)) > 1};
  }

  Prober& prober_;
  Kernel& kernel_;
  Count last_tile_;
  std::map<Count, Footprints>& tiles_;
  LoopCounter loops_;
  TileCounter counter_;
  std::vector<Count> seen_in_;  // the last tile that ran each statement
};

Family family_of(const Kernel& kernel, std::size_t statement, std::size_t array) {
  const Statement& own = kernel.listing.statements[statement];
  return {array, writes_global(own.effect), kernel.flow.loop_of(statement), own.place};
}

// The second round runs backwards if its results' addresses fall where the first round's rise. The
// least distance between neighbours tells, since the others are those to a new row.
Prober::Prober(Kernel& kernel, const Roles& roles, Count positions)
    : kernel_(kernel), roles_(roles) {
  constexpr Count samples = 3;
  const Count blocks = kernel.blocks();
  const Count apart = kernel.cluster()[0];
  if (positions <= blocks + apart || blocks < 2 * apart) return;
  const auto direction = [&](Count round) {
    Count least = 0;
    for (Count i = 0; i < samples; ++i) {
      const Count position = round * blocks + scattered(i, blocks - apart);
      const Footprints next = at(position + apart);
      for (const auto& [family, own] : at(position)) {
        if (!family.writes || !next.contains(family)) continue;
        const auto delta = static_cast<Count>(next.at(family).address - own.address);
        if (delta != 0 && (least == 0 || std::abs(delta) < std::abs(least))) least = delta;
      }
    }
    return as_double(least);
  };
  snakes_ = direction(0) * direction(1) < 0;
}

const Slice& Prober::slice_without(int loop) {
  auto found = slices_.find(loop);
  if (found != slices_.end()) return found->second;
  const auto observed = [&](std::size_t at) {
    return is_global(kernel_.listing.statements[at].effect) &&
           (loop == no_loop || !kernel_.flow.nests(kernel_.flow.loop_of(at), loop));
  };
  return slices_[loop] = slice_of(kernel_.listing, kernel_.flow, observed);
}

const Footprints& Prober::at(Count position, bool all_warps) {
  all_warps |= slice_without(no_loop).reads_shared;
  Count block = position % kernel_.blocks();
  const Count tile = position / kernel_.blocks();
  if (const Count cluster = kernel_.cluster()[0]; snakes_ && tile % 2 == 1)
    block = kernel_.blocks() - cluster - block + 2 * (block % cluster);
  std::map<Count, Footprints>& tiles = tiles_[{block, all_warps}];
  if (!tiles.contains(tile)) {
    std::map<Count, Footprints> found;
    ProbeRun run(*this, tile, found);
    kernel_.evaluator.run(block, all_warps ? kernel_.warps() : roles_.leading_warps(), run);
    tiles.merge(found);
  }
  return tiles[tile];
}

Count fullest_block(Kernel& kernel, const Roles& roles) {
  constexpr std::size_t trials = 3;
  if (roles.pacing().tile_loop != no_loop) return roles.block;
  Prober prober(kernel, roles, kernel.blocks());
  const auto bytes = [&](Count block) {
    double sum = 0;
    for (const auto& [family, own] : prober.at(block, true)) sum += own.bytes;
    return sum;
  };
  Count fullest = roles.block;
  for (std::size_t i = 0; i < roles.peers.size() && (i < trials || fullest != roles.block); ++i) {
    if (bytes(roles.peers[i]) > bytes(fullest)) fullest = roles.peers[i];
  }
  return fullest;
}

}  // namespace rooftile::compiled
