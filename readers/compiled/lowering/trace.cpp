#include "readers/compiled/lowering/trace.h"

#include <algorithm>
#include <numeric>

#include "readers/compiled/lowering/access_meter.h"

namespace rooftile::compiled {
namespace {

// Enough steps for the deepest pipeline to come round, and tiles for two sets of sums to.
constexpr Count traced_steps = 12;
constexpr Count most_traced_iterations = 96;
constexpr Count traced_tiles = 3;
constexpr Count traced_of_other_loop = 8;
constexpr Count traced_of_inner_loop = 2;
// The model step is one of the first few, so only those need their bank conflicts.
constexpr Count model_candidates = 3;
constexpr std::size_t most_events = 1'000'000;
constexpr Bytes tensor_memory_column{128 * 4};

// One entry of some warps to a loop, until they leave it.
struct Pass {
  int parent = -1;
  Count iterations = 0;
  Count traced = 0;           // the most that are
  Bytes start;                // on the meter's clock
  std::optional<Bytes> each;  // that an iteration adds to it
  bool stretches = true;      // the iterations that are left out weigh on the traced ones
};

// The events of one visit to a basic block, in one role.
struct Visit {
  int block = 0;
  std::size_t first = 0;
  int pass = -1;
};

// tcgen05's descriptor holds N / 8 from bit 17 and M / 16 from bit 24. An SM takes as long for 64
// rows as for 128.
void describe(const Product::Described& product, Word descriptor, Event& event) {
  const double columns = as_double((descriptor >> 17 & 63) << 3);
  const double rows = as_double((descriptor >> 24 & 31) << 4) / as_double(product.blocks);
  event.flops = Flops(2 * std::max(128.0, rows) * columns * as_double(product.k));
  event.shared =
      Bytes(32) * ((product.left_in_shared ? rows : 0) + columns / as_double(product.blocks));
}

class Tracer final : public Observer {
 public:
  Tracer(Kernel& kernel, const Roles& roles, CacheRoom room)
      : kernel_(kernel),
        flow_(kernel.flow),
        roles_(roles),
        census_(kernel.census(roles.block, kernel.warps())),
        loops_(flow_, kernel.warps()),
        tiles_(flow_, roles, kernel.warps()),
        meter_(kernel, room),
        pass_of_(flow_.loops.size() * kernel.warps(), -1),
        states_(roles.all.size()) {
    trace_.roles.resize(roles.all.size());
  }

  Trace finish() && {
    for (std::size_t role = 0; role < roles_.all.size(); ++role) {
      weigh(role);
      trace_.model_steps.push_back(model_step(role));
    }
    trace_.warnings = meter_.warnings();
    return std::move(trace_);
  }

  const Slice* enter(int block, const Threads& threads) override {
    const int loop = loops_.enter(block, threads.warps);
    tiles_.enter(block, threads.warps);
    const std::size_t warp = threads.first_warp();
    const Role& role = *std::ranges::find_if(
        roles_.all, [&](const Role& own) { return (own.warps >> warp & 1) != 0; });
    if (loop != no_loop) begin_iteration(role, loop, threads.warps);
    const int past = outermost_past(role, block, warp);
    const bool keeps_rare = past == role.main && tiles_.tile(warp) < traced_tiles;
    const bool is_traced = past == no_loop || (keeps_rare && role.rare[block]);
    for (std::size_t index = 0; index < roles_.all.size(); ++index) {
      const Word own = threads.warps & roles_.all[index].warps;
      if (own != 0 && is_traced) add_visit(index, block, own, loop);
      if (own != 0 && loop != no_loop && loop == roles_.all[index].main)
        states_[index].looped_in = tiles_.tile(warp);
    }
    return &slice_without(past, keeps_rare ? &role : nullptr);
  }

  void observe(std::size_t statement, const Threads& threads, const Threads& running) override {
    for (std::size_t role = 0; role < roles_.all.size(); ++role) {
      const Word warps = roles_.all[role].warps;
      const std::vector<Visit>& visits = states_[role].visits;
      if ((running.warps & warps) == 0) continue;
      const auto visit = std::find_if(visits.rbegin(), visits.rend(), [&](const Visit& each) {
        return each.block == flow_.block_of[statement];
      });
      if (visit == visits.rend()) continue;
      Threads own = threads;
      own.warps &= warps;
      Threads all = running;
      all.warps &= warps;
      measure(own, all,
              trace_.roles[role][visit->first + statement - flow_.blocks[visit->block].first]);
    }
  }

 private:
  struct RoleState {
    std::vector<Visit> visits;
    std::map<std::tuple<Count, Section, Count, int>, int> repeats;  // of a basic block
    Count looped_in = -1;  // the last tile in which the main loop ran
  };

  [[nodiscard]] Pass& pass_at(int loop, std::size_t warp) {
    return passes_[pass_of_[loop * kernel_.warps() + warp]];
  }

  [[nodiscard]] bool is_over_tiles(const Role& role, int loop) const {
    if (role.tile_loop == no_loop || (loop == role.main && !role.is_flattened())) return false;
    return flow_.nests(role.tile_loop, loop) || flow_.nests(role.main, loop);
  }

  [[nodiscard]] Count iterations_to_trace(const Role& role, int loop) const {
    if (loop == role.main && role.loops)
      return std::max(2 * role.per_step,
                      std::min(traced_steps * role.per_step, most_traced_iterations));
    if (is_over_tiles(role, loop) || flow_.nests(role.main, loop))
      return std::numeric_limits<Count>::max();
    int depth = 0;
    for (int outer = flow_.loops[loop].parent; outer != no_loop; outer = flow_.loops[outer].parent)
      depth += is_over_tiles(role, outer) ? 0 : 1;
    const Count unrolled =
        kernel_.listing.statements[flow_.blocks[flow_.loops[loop].header].first].unrolled;
    const Count usual = depth > 1 ? traced_of_inner_loop : traced_of_other_loop;
    return round_up(depth == 0 ? std::max(usual, 2 * unrolled) : usual, unrolled);
  }

  void begin_iteration(const Role& role, int loop, Word warps) {
    const std::size_t warp = std::countr_zero(warps);
    const std::size_t row = loop * kernel_.warps();
    if (loops_.iteration(loop, warp) == 0 || pass_of_[row + warp] < 0) {
      const int outer = flow_.loops[loop].parent;
      // Passes that are not traced are many, and share the first entry.
      const bool is_traced =
          outermost_past(role, flow_.loops[loop].header, warp, loop) == no_loop ||
          role.rare[flow_.loops[loop].header];
      if (is_traced) {
        passes_.push_back(
            {.parent = outer == no_loop ? -1 : pass_of_[outer * kernel_.warps() + warp],
             .traced = iterations_to_trace(role, loop),
             .start = meter_.clock(),
             .stretches = loop != role.main || !role.loops});
      }
      each_bit(warps, [&](std::size_t own) {
        pass_of_[row + own] = is_traced ? static_cast<int>(passes_.size()) - 1 : 0;
      });
    }
    Pass& pass = pass_at(loop, warp);
    pass.iterations = std::max(pass.iterations, loops_.iteration(loop, warp) + 1);
    if (pass.traced == 0 || loops_.iteration(loop, warp) < pass.traced) return;
    if (!pass.each) pass.each = (meter_.clock() - pass.start) / as_double(pass.traced);
    meter_.pass(*pass.each);
  }

  // The outermost loop around the basic block that has gone past what is traced of it.
  int outermost_past(const Role& role, int block, std::size_t warp, int ignored = no_loop) {
    int past = no_loop;
    for (int loop = flow_.blocks[block].loop; loop != no_loop; loop = flow_.loops[loop].parent) {
      if (loop == ignored || pass_of_[loop * kernel_.warps() + warp] < 0) continue;
      const bool of_later_tile =
          tiles_.tile(warp) > 0 && loop == role.main && role.loops && !role.is_flattened();
      if (of_later_tile || loops_.iteration(loop, warp) >= pass_at(loop, warp).traced ||
          (loop == role.tile_loop && tiles_.tile(warp) >= traced_tiles))
        past = loop;
    }
    return past;
  }

  // It observes nothing in `loop`, except in the rare blocks of `role`.
  const Slice& slice_without(int loop, const Role* role) {
    if (role != nullptr && std::ranges::count(role->rare, true) == 0) role = nullptr;
    const auto [known, fresh] = slices_.try_emplace({loop, role});
    if (!fresh) return known->second;
    return known->second = slice_of(kernel_.listing, flow_, [&](std::size_t at) {
             return loop == no_loop || !flow_.nests(flow_.loop_of(at), loop) ||
                    (role != nullptr && role->rare[flow_.block_of[at]]);
           });
  }

  // What seldom runs in the main loop is taken out of it.
  [[nodiscard]] Section section_of(const Role& role, const RoleState& state, int block,
                                   std::size_t warp) const {
    if (!role.loops) return Section::epilogue;
    const Loop& main = flow_.loops[role.main];
    if (!main.contains(block)) {
      const bool is_after = block > main.header || state.looped_in == tiles_.tile(warp) ||
                            (state.looped_in >= 0 && role.tile_loop != no_loop &&
                             !flow_.loops[role.tile_loop].contains(block));
      return is_after ? Section::epilogue : Section::prologue;
    }
    if (!role.rare[block]) return Section::loop;
    return loops_.iteration(role.main, warp) == 0 ? Section::prologue : Section::epilogue;
  }

  void add_visit(std::size_t index, int block, Word warps, int opened) {
    const Role& role = roles_.all[index];
    RoleState& state = states_[index];
    std::vector<Event>& events = trace_.roles[index];
    const std::size_t warp = std::countr_zero(warps);
    const int loop = flow_.blocks[block].loop;
    Event event{.key = {index, section_of(role, state, block, warp)},
                .order = order_,
                .warps = std::popcount(warps),
                .active = std::popcount(warps),
                .once = role.tile_loop != no_loop && !flow_.loops[role.tile_loop].contains(block)};
    if (event.key.section == Section::loop)
      event.step = loops_.iteration(role.main, warp) / role.per_step;
    // A flattened loop's steps run on from tile to tile.
    if (!event.once && (event.key.section != Section::loop || !role.is_flattened()))
      event.tile = tiles_.tile(warp);
    event.key.repeat = state.repeats[{event.tile, event.key.section, event.step, block}]++;
    state.visits.push_back(
        {block, events.size(), loop == no_loop ? -1 : pass_of_[loop * kernel_.warps() + warp]});
    const BasicBlock& statements = flow_.blocks[block];
    event.opens_iteration =
        opened != no_loop &&
        loops_.iteration(opened, warp) % kernel_.listing.statements[statements.first].unrolled == 0;
    for (std::size_t at = statements.first; at < statements.end; ++at) {
      event.key.statement = at;
      event.order = order_++;
      events.push_back(event);
      event.opens_iteration = false;
    }
    if (order_ > most_events)
      kernel_.evaluator.refuse(
          "the loops here nest too deeply to be written out as a tile program");
  }

  void measure(const Threads& threads, const Threads& running, Event& event) {
    const Evaluator& evaluator = kernel_.evaluator;
    const Effect& effect = kernel_.listing.statements[event.key.statement].effect;
    event.active = std::popcount(threads.warps);
    // An arrival that only a loop's last step makes is known from the steps that do not.
    const Threads& some = threads.warps != 0 ? threads : running;
    const auto value = [&](const Operand& operand) {
      return low_bits(evaluator.value(operand, some.first_warp(), some.first_lane()), 32);
    };
    int lanes = 0;
    each_bit(threads.warps, [&](std::size_t warp) { lanes += std::popcount(threads.lanes[warp]); });
    if (const auto* m = std::get_if<Mbarrier>(&effect)) {
      event.signal = {in_window(shared_window, value(m->address)), value(m->amount),
                      m->parity ? value(*m->parity) & 1 : 0, lanes};
    } else if (const auto* barrier = std::get_if<Barrier>(&effect)) {
      event.signal = {value(barrier->id), value(barrier->threads)};
    } else if (threads.warps == 0) {
      return;
    } else if (const auto* memory = std::get_if<TensorMemory>(&effect)) {
      trace_.tensor_memory += tensor_memory_column * as_double(value(memory->columns));
    } else if (const auto* product = std::get_if<Product>(&effect)) {
      event.flops = product->flops * event.active;
      event.shared = product->shared * event.active;
      if (product->described)
        describe(*product->described, value(product->described->descriptor), event);
    } else if (const auto* copy = std::get_if<BulkCopy>(&effect)) {
      meter_.measure(*copy, threads, event);
      if (copy->kind == Access::Kind::copy)
        event.signal = {in_window(shared_window, value(copy->mbarrier))};
    } else if (const auto* access = std::get_if<Access>(&effect)) {
      if (event.tile == 0 && (access->window == 0 || event.step < model_candidates))
        meter_.measure(*access, threads, event);
    }
  }

  // How often the role's warps run a basic block of the main loop, or enter the loop that holds it.
  [[nodiscard]] double warp_visits(const Role& role, int block) const {
    int inner = flow_.blocks[block].loop;
    while (inner != role.main && flow_.loops[inner].parent != role.main)
      inner = flow_.loops[inner].parent;
    double sum = 0;
    each_bit(role.warps, [&](std::size_t warp) {
      sum += inner == role.main ? census_.visits(block, warp) : census_.entries(inner, warp);
    });
    return sum;
  }

  void weigh(std::size_t index) {
    const Role& role = roles_.all[index];
    std::vector<Event>& events = trace_.roles[index];
    const std::vector<Visit>& visits = states_[index].visits;
    // The warps that ran each rare block in the first tile.
    std::map<int, double> rare_runs;
    for (const Visit& visit : visits) {
      if (role.loops && role.rare[visit.block] && events[visit.first].tile == 0)
        rare_runs[visit.block] += events[visit.first].warps;
    }
    for (const Visit& visit : visits) {
      const Event& first = events[visit.first];
      double stretch = 1;
      for (int pass = visit.pass; pass > 0; pass = passes_[pass].parent) {
        const Pass& own = passes_[pass];
        if (own.stretches && own.iterations > own.traced)
          stretch *= ratio(own.iterations, own.traced);
      }
      double often = first.once ? 1 / role.tiles(census_) : 1;
      if (first.key.section == Section::loop) {
        often = std::min(1.0,
                         warp_visits(role, visit.block) / (first.warps * role.iterations(census_)));
      } else if (rare_runs.contains(visit.block) && flow_.blocks[visit.block].loop == role.main) {
        often = warp_visits(role, visit.block) / role.tiles(census_) / rare_runs[visit.block];
      }
      const BasicBlock& block = flow_.blocks[visit.block];
      for (Event& event : std::span(events).subspan(visit.first, block.end - block.first)) {
        event.stretch = stretch;
        event.weight = stretch * often;
      }
    }
  }

  // The fullest of the first steps. The very first often differs, so a later one wins a tie.
  [[nodiscard]] Count model_step(std::size_t role) const {
    std::array<double, model_candidates> sizes{};
    for (const Event& event : trace_.roles[role]) {
      if (event.key.section == Section::loop && event.step < model_candidates)
        sizes.at(event.step) += event.active + (event.transfer ? event.warps : 0);
    }
    Count best = 1;
    for (const Count step : {0, 2}) best = sizes.at(step) > sizes.at(best) ? step : best;
    return best;
  }

  Kernel& kernel_;
  const Flow& flow_;
  const Roles& roles_;
  const Census& census_;
  LoopCounter loops_;
  TileCounter tiles_;
  AccessMeter meter_;
  std::vector<Pass> passes_{1};
  std::vector<int> pass_of_;  // by loop and warp
  std::vector<RoleState> states_;
  std::map<std::pair<int, const Role*>, Slice> slices_;
  std::size_t order_ = 0;
  Trace trace_;
};

}  // namespace

Trace trace_block(Kernel& kernel, const Roles& roles, CacheRoom room) {
  Tracer tracer(kernel, roles, room);
  kernel.evaluator.run(roles.block, kernel.warps(), tracer);
  return std::move(tracer).finish();
}

}  // namespace rooftile::compiled
