#include "readers/compiled/lowering/roles.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rooftile::compiled {
namespace {

constexpr Count sampled_blocks = 6;
// A pipeline of so few steps never settles.
constexpr double longest_written_out = 6;

bool waits_or_reads(const Effect& effect) {
  return reads_global(effect) || std::holds_alternative<Mbarrier>(effect);
}

// Warps that take different roles meet at barriers that not all of them wait for.
bool separates_warps(const Effect& effect) {
  const auto* barrier = std::get_if<Barrier>(&effect);
  return std::holds_alternative<Mbarrier>(effect) ||
         (barrier != nullptr &&
          (barrier->threads.reg != no_register || barrier->threads.constant > 0));
}

class RoleFinder {
 public:
  explicit RoleFinder(Kernel& kernel) : kernel_(kernel), flow_(kernel.flow) {
    const Count blocks = kernel.blocks();
    samples_ = {0};
    for (Count i = 0; i < sampled_blocks; ++i) samples_.push_back(scattered(i, blocks));
    samples_.insert(samples_.end(), {kernel.launch.grid[0] - 1, blocks - 1});
    const auto total = [&](Count block) { return kernel.census(block, 1).first_warps_weight; };
    // The first block is the least likely to lie at a ragged edge.
    const Count busiest = std::ranges::max(samples_, {}, total);
    roles_.block = total(0) * 1.05 >= total(busiest) ? 0 : busiest;
    for (const Count block : samples_) {
      if (total(block) == total(roles_.block)) roles_.peers.push_back(block);
    }
    census_ = &kernel.census(roles_.block, kernel.warps());
  }

  Roles find() && {
    group_warps();
    for (Role& role : roles_.all) find_tiles(role);
    share_tiles();
    choose_pacer();
    for (const Count block : samples_) find_missed_access(kernel_.census(block, 1));
    return std::move(roles_);
  }

 private:
  // Loops that the traced block skips are folded into its steps instead.
  void find_missed_access(const Census& other) {
    for (int block = 0; block < std::ssize(flow_.blocks); ++block) {
      const BasicBlock& own = flow_.blocks[block];
      if (own.loop != no_loop || other.visits(block, 0) == 0 || census_->visits(block, 0) > 0)
        continue;
      for (std::size_t at = own.first; at < own.end; ++at) {
        if (is_global(kernel_.listing.statements[at].effect)) roles_.missed_access = at;
      }
    }
  }

  [[nodiscard]] double trips(int loop, std::size_t warp) const {
    return census_->iterations(loop, warp) / std::max(1.0, census_->entries(loop, warp));
  }

  [[nodiscard]] bool is_busy(int loop, std::size_t warp) const {
    return kernel_.runs(*census_, warp, flow_.loops[loop].header, flow_.loops[loop].end,
                        waits_or_reads);
  }

  // The heaviest loop directly in `outer` that repeats, or that holds one which does.
  [[nodiscard]] int heaviest_in(int outer, std::size_t warp) const {
    int best = no_loop;
    for (int loop = 0; loop < std::ssize(flow_.loops); ++loop) {
      if (flow_.loops[loop].parent != outer) continue;
      const int own = trips(loop, warp) > 1 ? loop : heaviest_in(loop, warp);
      if (own != no_loop && (best == no_loop || kernel_.weight(*census_, warp, own) >
                                                    kernel_.weight(*census_, warp, best)))
        best = own;
    }
    return best;
  }

  // An inner loop takes over where it streams from memory, and is not short or slight. Specialised
  // warps must agree on the steps, so theirs always does.
  [[nodiscard]] int main_loop(std::size_t warp, bool specialized) const {
    constexpr double least_share = 0.3;
    int main = heaviest_in(no_loop, warp);
    for (int inner = main; inner != no_loop;) {
      inner = heaviest_in(inner, warp);
      if (inner == no_loop || !is_busy(inner, warp)) break;
      if (specialized || (trips(inner, warp) > longest_written_out &&
                          kernel_.weight(*census_, warp, inner) >
                              least_share * kernel_.weight(*census_, warp, main)))
        main = inner;
    }
    return main;
  }

  // Of the basic blocks that the warp runs, the heaviest that it has to itself or shares with few.
  [[nodiscard]] int heaviest_block(std::size_t warp) const {
    std::vector<int> blocks(flow_.blocks.size());
    std::iota(blocks.begin(), blocks.end(), 0);
    return std::ranges::max(
        blocks, {}, [&](int block) { return kernel_.weight(*census_, warp, block, block + 1); });
  }

  void add_warp(Role& role, std::size_t warp) const {
    if (role.warps == 0 || kernel_.weight(*census_, warp, no_loop) >
                               1.05 * kernel_.weight(*census_, role.lead, no_loop))
      role.lead = warp;
    role.warps |= Word{1} << warp;
  }

  void group_warps() {
    std::map<std::pair<int, int>, Role> by_code;
    bool separated = false;
    for (std::size_t warp = 0; warp < kernel_.warps(); ++warp) {
      const int main = main_loop(warp, true);
      const bool is_own = main != no_loop && trips(main, warp) > 2;
      Role& role = by_code[{main, is_own ? -1 : heaviest_block(warp)}];
      role.main = main;
      add_warp(role, warp);
      separated |=
          kernel_.runs(*census_, warp, 0, static_cast<int>(flow_.blocks.size()), separates_warps);
    }
    const auto first_loop = by_code.begin()->first.first;
    if (separated && by_code.rbegin()->first.first != first_loop) {
      for (const auto& [code, role] : by_code) roles_.all.push_back(role);
      return;
    }
    Role& only = roles_.all.emplace_back();
    for (std::size_t warp = 0; warp < kernel_.warps(); ++warp) add_warp(only, warp);
    only.main = main_loop(only.lead, false);
  }

  void find_rare_blocks(Role& role) const {
    const Loop& main = flow_.loops[role.main];
    for (int block = main.header; block < main.end; ++block) {
      int inner = flow_.blocks[block].loop;
      while (inner != role.main && flow_.loops[inner].parent != role.main)
        inner = flow_.loops[inner].parent;
      double most = 0;
      each_bit(role.warps, [&](std::size_t warp) {
        most = std::max(most, inner == role.main ? census_->visits(block, warp)
                                                 : census_->entries(inner, warp));
      });
      role.rare[block] = most > 0 && 2 * most <= role.iterations(*census_);
    }
  }

  void find_tiles(Role& role) const {
    role.rare.resize(flow_.blocks.size());
    if (role.main == no_loop) return;
    find_rare_blocks(role);
    const Loop& main = flow_.loops[role.main];
    if (census_->entries(role.main, role.lead) > 1) {
      for (int loop = main.parent; loop != no_loop; loop = flow_.loops[loop].parent) {
        if (trips(loop, role.lead) > (role.tile_loop == no_loop ? 1 : 2)) role.tile_loop = loop;
      }
      return;
    }
    for (int block = main.header; block < main.end; ++block) {
      if (role.rare[block] && flow_.blocks[block].loop == role.main &&
          kernel_.runs(*census_, role.lead, block, block + 1, writes_global)) {
        role.tile_loop = role.main;
        role.tile_marker = block;
      }
    }
  }

  // A specialised loader's loop may run on through all tiles, with nothing to mark them.
  void share_tiles() {
    const auto marked = std::ranges::find_if(
        roles_.all, [&](const Role& role) { return role.tiles(*census_) > 1; });
    if (marked == roles_.all.end()) return;
    const double tiles = marked->tiles(*census_);
    for (Role& role : roles_.all) {
      if (role.main == no_loop || role.tile_loop != no_loop ||
          role.iterations(*census_) < 2 * tiles + 1)
        continue;
      role.tile_loop = role.main;
      role.tile_length = role.iterations(*census_) / tiles;
    }
  }

  [[nodiscard]] double steps_of(const Role& role, const Census& census) const {
    return role.iterations(census) / role.tiles(census);
  }

  // A role whose loop runs once for each tile of the others has no steps.
  void make_tile_loop(Role& role) const {
    const bool repeats = std::ranges::any_of(
        roles_.all, [&](const Role& other) { return other.tiles(*census_) > 1; });
    role.tile_loop = repeats ? role.main : no_loop;
    role.tile_marker = repeats ? flow_.loops[role.main].header : -1;
    role.main = no_loop;
    role.rare.assign(role.rare.size(), false);
  }

  void choose_pacer() {
    const auto iterations = [&](const Role& role) { return role.iterations(*census_); };
    const Role longest = std::ranges::max(roles_.all, {}, iterations);
    if (longest.main == no_loop) return;
    const double tiles = longest.tiles(*census_);
    for (Role& role : roles_.all) {
      if (role.main != no_loop && iterations(role) <= tiles + 1 &&
          iterations(role) < iterations(longest))
        make_tile_loop(role);
    }
    const bool varies = std::ranges::any_of(samples_, [&](Count block) {
      return steps_of(longest, kernel_.census(block, longest.lead + 1)) !=
             steps_of(longest, *census_);
    });
    const bool loops = std::ranges::any_of(roles_.all, &Role::is_flattened) || varies ||
                       kernel_.control().reads_arrays ||
                       steps_of(longest, *census_) > longest_written_out;
    const auto steps = [&](const Role& role) {
      if (role.main == no_loop) return std::numeric_limits<double>::infinity();
      const Statement& first =
          kernel_.listing.statements[flow_.blocks[flow_.loops[role.main].header].first];
      // An unrolled loop that is too short to repeat runs as the assembler's remainder.
      return iterations(role) /
             (steps_of(role, *census_) >= 3 * first.unrolled ? first.unrolled : 1);
    };
    const auto pacer = std::ranges::min_element(roles_.all, {}, steps);
    roles_.pacer = pacer - roles_.all.begin();
    for (Role& role : roles_.all) {
      role.loops = loops && role.main != no_loop;
      if (role.loops)
        role.per_step = std::max<Count>(1, std::llround(iterations(role) / steps(*pacer)));
    }
  }

  Kernel& kernel_;
  const Flow& flow_;
  std::vector<Count> samples_;
  const Census* census_ = nullptr;
  Roles roles_;
};

}  // namespace

double Role::tiles(const Census& census) const {
  if (tile_loop == no_loop) return 1;
  if (tile_length > 0) return std::max(1.0, iterations(census) / tile_length);
  return std::max(1.0,
                  tile_marker >= 0 ? census.visits(tile_marker, lead) : census.entries(main, lead));
}

std::size_t Roles::leading_warps() const { return std::ranges::max(all, {}, &Role::lead).lead + 1; }

Roles find_roles(Kernel& kernel) { return RoleFinder(kernel).find(); }

TileCounter::TileCounter(const Flow& flow, const Roles& roles, std::size_t warps)
    : flow_(flow), roles_(roles), tiles_(warps), iterations_(warps) {}

// A tile ends when a loop around its work goes round again.
void TileCounter::enter(int block, Word warps) {
  const int loop = flow_.blocks[block].loop;
  for (const Role& role : roles_.all) {
    const Word own = warps & role.warps;
    if (own == 0 || role.tile_loop == no_loop) continue;
    const bool is_header = loop != no_loop && flow_.loops[loop].header == block;
    const bool goes_round = role.tile_marker >= 0
                                ? loop == role.tile_loop
                                : loop != role.main && flow_.nests(role.main, loop) &&
                                      flow_.nests(loop, role.tile_loop);
    if (role.tile_length > 0 && is_header && loop == role.main) {
      each_bit(own, [&](std::size_t warp) {
        tiles_[warp] = static_cast<Count>(iterations_[warp]++ / role.tile_length);
      });
    } else if (role.tile_length == 0 && is_header && goes_round) {
      each_bit(own & marked_, [&](std::size_t warp) { ++tiles_[warp]; });
      marked_ &= ~own;
    }
    // Only some of the warps may store a tile.
    if (role.tile_marker >= 0 ? block == role.tile_marker : is_header && loop == role.main)
      marked_ |= role.is_flattened() ? role.warps : own;
  }
}

}  // namespace rooftile::compiled
