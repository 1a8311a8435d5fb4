// The evaluator's control flow and registers. Its effects on memory are in effects.cpp.
#include "readers/compiled/evaluation/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/error.h"
#include "base/core/interrupt.h"
#include "base/text/text.h"
#include "readers/compiled/evaluation/functions.h"

namespace rooftile::compiled {
namespace {

// In instructions of a warp whose lanes agree, which take some ten nanoseconds each.
constexpr double most_work_of_block = 1e8;
constexpr double most_work = 1e9;
constexpr double work_of_lanes = 6;
constexpr double work_between_polls = 1e6;

bool leaves(const Effect& effect) {
  return std::holds_alternative<Branch>(effect) || std::holds_alternative<Exit>(effect) ||
         std::holds_alternative<Refusal>(effect);
}

// Gives the lanes that are written. Those under an unknown guard become unknown.
Word apply_guard(WarpValues guard, Word lanes, std::span<Word> results) {
  for (std::size_t lane = 0; lane < results.size(); ++lane) {
    if (guard[lane] == 0) lanes &= ~(Word{1} << lane);
    if (is_unknown(guard[lane])) results[lane] = guard[lane];
  }
  return lanes;
}

std::size_t warps_of(const Launch& launch, const Listing& listing) {
  return ceil_div(launch.block[0] * launch.block[1] * launch.block[2], listing.warp_size);
}

}  // namespace

Evaluator::Evaluator(const Listing& listing, const Flow& flow, const Launch& launch, Count sms)
    : listing_(listing),
      flow_(flow),
      launch_(launch),
      sms_(sms),
      warp_size_(listing.warp_size),
      warps_(warps_of(launch, listing)),
      registers_(listing.register_count, warps_, warp_size_),
      memory_(listing, launch) {}

void Evaluator::start(Count block, std::size_t warps) {
  registers_.clear();
  memory_.clear();
  joins_.clear();
  const Dimensions& size = launch_.block;
  const Dimensions& grid = launch_.grid;
  const Dimensions cluster = listing_.cluster.value_or(launch_.cluster);
  const Dimensions index = {block % grid[0], block / grid[0] % grid[1], block / grid[0] / grid[1]};
  Threads all;
  for (std::size_t warp = 0; warp < std::min(warps, warps_); ++warp) {
    const auto set = [&](Register preset, auto value_of) {
      std::array<Word, widest_warp> values{};
      for (std::size_t lane = 0; lane < warp_size_; ++lane)
        values.at(lane) = value_of(static_cast<Count>(warp * warp_size_ + lane));
      registers_.write(preset, warp, registers_.all_lanes(), {values.data(), 1});
    };
    Count inner = 1;
    for (Register axis = 0; axis < 3; inner *= size.at(axis++)) {
      set(thread_index + axis, [&](Count thread) { return thread / inner % size.at(axis); });
      set(block_size + axis, [&](Count) { return size.at(axis); });
      set(block_index + axis, [&](Count) { return index.at(axis); });
      set(grid_size + axis, [&](Count) { return grid.at(axis); });
      set(cluster_size + axis, [&](Count) { return cluster.at(axis); });
      set(index_in_cluster + axis, [&](Count) { return index.at(axis) % cluster.at(axis); });
    }
    set(lane_index, [&](Count thread) { return thread % warp_size_; });
    set(warp_index, [&](Count) { return warp; });
    set(sm_count, [&](Count) { return sms_; });
    set(dynamic_shared_bytes,
        [&](Count) { return static_cast<Word>(launch_.dynamic_shared.value()); });
    all.add(warp, low_bits(registers_.all_lanes(), inner - warp * warp_size_));
  }
  strands_ = {{.threads = all}};
}

void Evaluator::run(Count block, std::size_t warps, Observer& observer) {
  start(block, warps);
  const double limit = std::min(most_work, work_ + most_work_of_block);
  double next_poll = work_ + work_between_polls;
  while (!strands_.empty()) {
    const auto next = std::ranges::min_element(strands_, {}, [](const Strand& strand) {
      return std::tuple{strand.sleeps, strand.rank, -strand.block};
    });
    // Once every thread is at a barrier, they all go on.
    if (next->sleeps) {
      for (Strand& strand : strands_) strand.sleeps = false;
    }
    const Strand strand = *next;
    strands_.erase(next);
    advance(strand, observer);
    if (work_ < next_poll) continue;
    next_poll += work_between_polls;
    poll_interrupt();
    if (work_ > limit) {
      refuse(
          fmt::format("this loop has not ended after {:g} million evaluated instructions, which "
                      "is the limit",
                      (limit < most_work ? most_work_of_block : most_work) / 1e6));
    }
  }
}

// Threads that go round a loop wait for the others that are still in its body.
void Evaluator::send(int from, int to, const Threads& threads) {
  if (threads.warps == 0) return;
  const int loop = flow_.blocks[to].loop;
  const int rank = to <= from && loop != no_loop ? 2 * flow_.loops[loop].end - 1 : 2 * to;
  for (Strand& strand : strands_) {
    if (strand.block != to || strand.slice != nullptr) continue;
    each_bit(threads.warps,
             [&](std::size_t warp) { strand.threads.add(warp, threads.lanes[warp]); });
    return;
  }
  strands_.push_back({to, rank, threads});
}

void Evaluator::advance(Strand strand, Observer& observer) {
  const Threads& threads = strand.threads;
  if (strand.slice == nullptr) {
    for (auto join = joins_.find(strand.block); join != joins_.end() && join->first == strand.block;
         join = joins_.erase(join)) {
      for (const Register written : join->second.first->written)
        calculate({Function::move, u64, written, {constant(join->second.second)}}, threads);
    }
    statement_ = flow_.blocks[strand.block].first;
    work_ += 2 * work_of_lanes;
    strand.slice = observer.enter(strand.block, threads);
    if (strand.slice == nullptr) return strands_.clear();
  }
  const std::vector<Slice::Step>& steps = strand.slice->blocks[strand.block];
  while (strand.step < steps.size()) {
    const Slice::Step& step = steps[strand.step++];
    statement_ = step.statement;
    const Statement& statement = listing_.statements[statement_];
    for (const Calculation* calculation : step.calculations) calculate(*calculation, threads);
    if (leaves(statement.effect)) break;
    const auto* barrier = std::get_if<Barrier>(&statement.effect);
    if (step.observed || (step.acts && barrier == nullptr)) {
      const Threads taking_part = threads_where(statement.guard, threads);
      if (step.observed) observer.observe(statement_, taking_part, threads);
      if (step.acts) act(statement, taking_part);
    }
    // A barrier of the whole block lets the other strands write what these threads will read.
    if (barrier != nullptr && barrier->waits && !strands_.empty() &&
        barrier->threads.reg == no_register &&
        (barrier->threads.constant == 0 || barrier->threads.constant >= warps_ * warp_size_)) {
      strand.sleeps = true;
      return strands_.push_back(strand);
    }
  }
  leave(strand);
}

void Evaluator::leave(const Strand& strand) {
  const BasicBlock& block = flow_.blocks[strand.block];
  statement_ = block.end - 1;
  const Statement& last = listing_.statements[statement_];
  const auto go_to = [&](std::size_t target, const Threads& threads) {
    if (target < flow_.block_of.size()) send(strand.block, flow_.block_of[target], threads);
  };
  if (!leaves(last.effect)) return go_to(block.end, strand.threads);
  Threads taken;
  Threads others;
  std::optional<Word> unknown;
  each_bit(strand.threads.warps, [&](std::size_t warp) {
    const WarpValues guard = read(last.guard, warp);
    const Word lanes = strand.threads.lanes[warp];
    each_bit(guard.varies() ? lanes : 1, [&](std::size_t lane) {
      if (is_unknown(guard[lane])) unknown = guard[lane];
      (guard[lane] != 0 ? taken : others).add(warp, guard.varies() ? Word{1} << lane : lanes);
    });
  });
  if (unknown) return go_both_ways(strand, *unknown);
  go_to(block.end, others);
  if (taken.warps == 0) return;
  if (const auto* refusal = std::get_if<Refusal>(&last.effect)) refuse(refusal->cause);
  const auto* branch = std::get_if<Branch>(&last.effect);
  if (branch == nullptr) return;
  if (branch->targets.size() == 1) return go_to(branch->targets[0], taken);
  each_bit(taken.warps, [&](std::size_t warp) {
    each_bit(taken.lanes[warp], [&](std::size_t lane) {
      const Word index = low_bits(value(branch->index, warp, lane), 32);
      if (index >= branch->targets.size()) refuse("this branch has no such target");
      Threads one;
      one.add(warp, Word{1} << lane);
      go_to(branch->targets[index], one);
    });
  });
}

void Evaluator::go_both_ways(const Strand& strand, Word condition) {
  if (!ways_.contains(strand.block)) {
    const std::optional<BothWays> found = both_ways(listing_, flow_, strand.block);
    if (!found) refuse_unknown(condition, "this loop's bound");
    ways_[strand.block] = *found;
  }
  const BothWays& ways = ways_[strand.block];
  if (ways.matters) guess_at(condition, "this branch");
  if (ways.join) joins_.emplace(*ways.join, std::pair{&ways, condition});
  for (const int start : ways.starts) send(strand.block, start, strand.threads);
}

void Evaluator::work_out(const Calculation& calculation, const std::array<WarpValues, 3>& inputs,
                         Word lanes, std::span<Word> results) {
  if (calculation.function == Function::unknown) {
    std::ranges::fill(results, Unknown{statement_}.word());
  } else if (calculation.function == Function::assume) {
    for (std::size_t lane = 0; lane < results.size(); ++lane) {
      const bool guesses = is_unknown(inputs[0][lane]);
      if (guesses) guess_at(inputs[0][lane], "this mask");
      results[lane] = inputs[guesses ? 1 : 0][lane];
    }
  } else {
    compiled::calculate(calculation.function, calculation.type, inputs, lanes, results);
  }
}

void Evaluator::calculate(const Calculation& calculation, const Threads& threads) {
  std::array<Word, widest_warp> results;  // NOLINT(*-member-init): `work_out` fills what is used
  // Most calculations are the same for every warp, so the last warp's inputs are remembered.
  std::array<Word, 3> last{};
  bool remembers = false;
  for (Word warps = threads.warps; warps != 0; warps &= warps - 1) {
    const auto warp = static_cast<std::size_t>(std::countr_zero(warps));
    const std::array<WarpValues, 3> inputs = {read(calculation.inputs[0], warp),
                                              read(calculation.inputs[1], warp),
                                              read(calculation.inputs[2], warp)};
    const WarpValues guard = read(calculation.guard, warp);
    Word lanes = threads.lanes[warp];
    if (!guard.varies() && guard[0] == 0) continue;
    const bool varies =
        (inputs[0].stride | inputs[1].stride | inputs[2].stride | guard.stride) != 0;
    const std::span own(results.data(), varies ? warp_size_ : 1);
    work_ += varies || lanes != registers_.all_lanes() ? work_of_lanes : 1;
    const bool is_plain = !varies && !crosses_lanes(calculation.function) && !is_unknown(guard[0]);
    const std::array<Word, 3> words = {inputs[0][0], inputs[1][0], inputs[2][0]};
    if (!is_plain || !remembers || words != last) work_out(calculation, inputs, lanes, own);
    remembers = is_plain;
    last = words;
    if (guard.varies() || is_unknown(guard[0])) lanes = apply_guard(guard, lanes, own);
    registers_.write(calculation.result, warp, lanes, {own.data(), std::size_t{varies}});
  }
}

// An unknown condition counts as true.
Word Evaluator::lanes_where(const Operand& condition, std::size_t warp, Word lanes) {
  const WarpValues values = read(condition, warp);
  Word holding = 0;
  each_bit(values.varies() ? lanes : 1, [&](std::size_t lane) {
    if (is_unknown(values[lane])) guess_at(values[lane], "this mask");
    if (values[lane] != 0) holding |= values.varies() ? Word{1} << lane : lanes;
  });
  return holding;
}

Threads Evaluator::threads_where(const Operand& condition, const Threads& threads) {
  Threads holding;
  each_bit(threads.warps, [&](std::size_t warp) {
    holding.add(warp, lanes_where(condition, warp, threads.lanes[warp]));
  });
  return holding;
}

Word Evaluator::value(const Operand& operand, std::size_t warp, std::size_t lane) const {
  const Word word = read(operand, warp)[lane];
  if (is_unknown(word)) refuse_unknown(word, "this address");
  return word;
}

// The user can give an array of integers, so nothing is guessed in its place.
void Evaluator::guess_at(Word unknown, std::string_view subject) {
  const std::optional<std::size_t> array = Unknown::of(unknown).array;
  if (array && launch_.arrays[*array].holds_integers) refuse_unknown(unknown, subject);
  guesses_.insert(statement_);
}

void Evaluator::refuse_unknown(Word unknown, std::string_view subject) const {
  const Unknown cause = Unknown::of(unknown);
  const Statement& origin = listing_.statements.at(cause.statement);
  if (!cause.array) {
    refuse(fmt::format("{} depends on the result of {} at {}, which is not known before a run",
                       subject, in_quotes(origin.name), listing_.where(origin)));
  }
  const Array& array = launch_.arrays[*cause.array];
  refuse(fmt::format("{} depends on the values of {}, which {} reads; {}", subject,
                     in_quotes(array.name), listing_.where(origin),
                     !array.holds_integers  ? "only an array of integers can be given values"
                     : array.values.empty() ? "give them with its --arg, as in int32[64]:fill[2048]"
                                            : "it reads past those that were given"));
}

void Evaluator::refuse(const std::string& cause) const {
  throw InputError(listing_.where(listing_.statements[statement_]), cause);
}

}  // namespace rooftile::compiled
