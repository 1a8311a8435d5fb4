#include "sim/gpu/engine.h"

#include <fmt/format.h>

#include "base/core/error.h"
#include "base/core/interrupt.h"
#include "sim/gpu/drift.h"
#include "sim/gpu/event_queue.h"
#include "sim/gpu/reuse_margin.h"
#include "sim/gpu/sm_model.h"

namespace rooftile::gpu {
namespace {

// Budgets count instructions, never wall time, so that results repeat on any machine.
constexpr double wave_budget = 50e3;   // for waves beyond the fewest
constexpr double loop_budget = 100e3;  // past which loops are shortened, if memory has slack
constexpr double hard_budget = 4e6;    // past which they are shortened in any case
constexpr double largest_run = 4e9;    // without extrapolation
constexpr double longest_safe_stride = 8;
// Of `reuse_margin`. A shortened loop divides that by its stride, and must leave so much. With
// less than twice as much, blocks lose each other over many waves, so more of those are simulated.
constexpr double safe_margin = 4;
constexpr Count turns_per_poll = 4096;
constexpr double slack_utilization = 0.7;

class Simulation {
 public:
  Simulation(const TileProgram& program, const Device& device, Hertz clock, const BlockWork& work,
             const SamplingPlan& plan, Recorder* recorder = nullptr)
      : plan_(plan),
        work_(work),
        code_(assemble(program, device)),
        memory_(device, clock, program.buffers,
                stray_shares(program, device, as_double(plan.wave),
                             program.grids.front().summarize_steps().total /
                                 as_double(program.grids.front().blocks())),
                write_buffer(program, device)),
        dispatcher_(program, plan, device.l2.instances, device.sm.count),
        chip_{device, program, code_, clock, memory_, dispatcher_, stats_.timeline, recorder} {}

  KernelStats run() && {
    run_events();
    Cycles simulated = memory_.drained();
    Cycles latest;
    Cycles extended;
    for (const SmModel& sm : sms_) {
      if (const std::string stuck = sm.stuck_groups(); !stuck.empty()) {
        throw InputError(chip_.program.name, "deadlocks: " + stuck);
      }
      latest = std::max(latest, sm.finish());
      extended = std::max(extended, sm.extended_finish());
      stats_.events += sm.events();
    }
    simulated = std::max(simulated, latest);
    stats_.cycles = simulated + extended - latest;
    add_tallies();
    if (plan_.skips_blocks() || plan_.loop_stride > 1) keep_within_bounds();
    share_out_cycles(simulated);
    return std::move(stats_);
  }

 private:
  // Skipped waves take the pace of the second and later ones, so the buffer must be as full by
  // then as it would ever get.
  [[nodiscard]] Bytes write_buffer(const TileProgram& program, const Device& device) const {
    const Bytes whole = device.last_cache().capacity * device.last_cache().dirty_share;
    if (!plan_.skips_blocks()) return whole;
    const double steps = program.grids.front().summarize_steps().longest;
    return std::min(whole, work_.of(1, steps / plan_.loop_stride).written * plan_.wave);
  }

  void run_events() {
    const Count count = chip_.device.sm.count;
    const Count units = chip_.program.dealt_blocks > 0 ? plan_.wave : chip_.program.blocks();
    const Count slots = ceil_div(std::min(plan_.wave, units), count);
    sms_.reserve(count);
    for (Count index = 0; index < count; ++index) sms_.emplace_back(chip_, index, slots);
    // Every SM gets a block before any gets a second.
    for (Count slot = 0; slot < slots; ++slot) {
      for (Count index = 0; index < count; ++index)
        sms_[index].start_slot(slot, slot * count + index < plan_.wave);
    }
    EventQueue queue(sms_.size());
    for (std::size_t index = 0; index < sms_.size(); ++index) queue.schedule(index, Cycles(0));
    for (Count turn = 1; !queue.empty(); ++turn) {
      if (turn % turns_per_poll == 0) poll_interrupt();
      const std::size_t index = queue.first();
      queue.schedule(index, sms_[index].run(queue.earliest_beside(index)));
    }
  }

  void add_traffic(const Tally& tally, double reads, double writes) {
    stats_.traffic.read.add(tally.traffic.read, reads);
    stats_.traffic.written.add(tally.traffic.written, writes);
  }

  void add_skipped(const GridPlan& grid, const Dispatcher::GridTallies& tallies) {
    const Tally& sample = tallies.sample;
    const double blocks = as_double(grid.skipped);
    const double steps = grid.steps - sample.steps - tallies.rest.steps;
    const Cycles pace = sample.paced_time / std::max(sample.paced_steps, 1.0);
    const double extra_steps = steps - sample.steps * blocks / sample.blocks;
    stats_.cycles +=
        (sample.slot_time * (blocks / sample.blocks) + pace * extra_steps) / plan_.wave;

    const Work skipped = work_.of(blocks, steps);
    const Work sampled = work_.of(sample.blocks, sample.steps);
    add_traffic(sample, skipped.read / std::max(sampled.read, Bytes(1)),
                skipped.written / std::max(sampled.written, Bytes(1)));
  }

  void add_tallies() {
    for (std::size_t i = 0; i < plan_.grids.size(); ++i) {
      const GridPlan& grid = plan_.grids[i];
      const Dispatcher::GridTallies& tallies = dispatcher_.tallies()[i];
      add_traffic(tallies.sample, 1, 1);
      add_traffic(tallies.rest, 1, 1);
      if (grid.skipped > 0) add_skipped(grid, tallies);
      stats_.work.add(work_.of(as_double(grid.blocks), grid.steps), 1);
    }
    const Tally& dealt = dispatcher_.dealt();
    const double blocks = as_double(chip_.program.dealt_blocks);
    add_traffic(dealt, 1, 1);
    stats_.work.add(work_.of(blocks, dealt.steps), 1);
    stats_.work.add(work_.per_extra_piece, dealt.blocks - blocks);
  }

  // A sample can hold too few or too many of the first touches, or run a little ahead of a pipe.
  void keep_within_bounds() {
    const Device& device = chip_.device;
    Bytes distinct;
    Bytes compulsory;
    for (const Buffer& buffer : chip_.program.buffers) {
      distinct += buffer.size;
      compulsory += buffer.size * (1 - buffer.resident);
    }
    Traffic& traffic = stats_.traffic;
    if (traffic.dram() < compulsory || distinct <= device.lasting_cache()) {
      traffic.read.dram = std::max(Bytes(0), compulsory - traffic.written.dram);
    }
    if (!device.l3) traffic.read.beyond_l2 = traffic.read.dram;
    traffic.read.beyond_l2 = std::max(traffic.read.beyond_l2, traffic.read.dram);
    stats_.cycles =
        std::max(stats_.cycles,
                 traffic.dram() / (device.hbm.bandwidth * device.hbm.efficiency) * chip_.clock);
    const Bytes served = traffic.read.l2 * (1 - device.l2.merged_share) + traffic.written.l2;
    stats_.cycles = std::max(stats_.cycles, served / device.l2.bandwidth * chip_.clock);
    for (const Cycles busy : stats_.work.busy) {
      stats_.cycles = std::max(stats_.cycles, busy / device.sm.count);
    }
  }

  // The extrapolated time is spent as the simulated time was, except that no SM idles in it.
  void share_out_cycles(Cycles simulated) {
    SmCycles& mean = stats_.sm_cycles;
    for (const SmModel& sm : sms_) {
      const SmCycles cycles = sm.cycles_until(simulated);
      for (std::size_t state = 0; state < sm_state_count; ++state) {
        mean[state] += cycles[state] / as_double(sms_.size());
      }
    }
    const Cycles extra = stats_.cycles - simulated;
    if (extra == Cycles(0)) return;
    stats_.extrapolated_share = extra / stats_.cycles;
    const Cycles idle = mean[SmState::idle];
    const bool all_sms_work = plan_.skips_blocks();
    const double growth = 1 + extra / (all_sms_work ? simulated - idle : simulated);
    for (Cycles& cycles : mean) cycles *= growth;
    if (all_sms_work) mean[SmState::idle] = idle;
  }

  const SamplingPlan& plan_;
  const BlockWork& work_;
  KernelStats stats_;
  Microcode code_;
  MemorySystem memory_;
  Dispatcher dispatcher_;
  Chip chip_;
  std::vector<SmModel> sms_;
};

// A shortened loop leaves blocks less time to share tiles, so it can only add misses. If memory
// keeps up even so, or nothing was shared anyway, they did not matter.
bool memory_had_slack(const KernelStats& stats, const TileProgram& program, const Device& device,
                      Hertz clock) {
  Bytes distinct;
  for (const Buffer& buffer : program.buffers) distinct += buffer.size;
  if (stats.traffic.beyond_l2() <= distinct * 1.05) return true;
  const Seconds allowed = stats.cycles / clock * slack_utilization;
  return stats.traffic.dram() < device.hbm.bandwidth * device.hbm.efficiency * allowed &&
         (!device.l3 || stats.traffic.beyond_l2() < device.l3->bandwidth * allowed);
}

}  // namespace

KernelStats simulate(const TileProgram& program, const Device& device, Hertz clock,
                     const EngineOptions& options) {
  check_program(program, device);
  const BlockWork work = block_work(program, device);
  SamplingPlan plan = plan_everything(program, work, wave_of(program, device.sm));
  if (!options.extrapolate) {
    if (plan.instructions > largest_run) {
      throw InputError(
          program.name,
          fmt::format("has {:.2g} instructions, and the limit without extrapolation is "
                      "{:.2g}; use a smaller shape",
                      plan.instructions, largest_run));
    }
    return Simulation(program, device, clock, work, plan).run();
  }

  // A cache behind L2 catches what that loses.
  const double margin = device.l3 ? never.value()
                                  : reuse_margin(program, program.grids.front().summarize_steps(),
                                                 device, as_double(plan.wave));
  skip_waves(program, work, margin < 2 * safe_margin ? hard_budget : wave_budget, plan);
  SamplingPlan quick = plan;
  shorten_loops(program, loop_budget, std::min(longest_safe_stride, margin / safe_margin), quick);
  shorten_loops(program, hard_budget, never.value(), plan);
  Count events = 0;
  if (quick.loop_stride > plan.loop_stride) {
    KernelStats stats = Simulation(program, device, clock, work, quick).run();
    if (memory_had_slack(stats, program, device, clock)) return stats;
    events = stats.events;
  }
  KernelStats stats = Simulation(program, device, clock, work, plan).run();
  stats.events += events;
  return stats;
}

KernelStats record(const TileProgram& program, const Device& device, Hertz clock,
                   Recorder& recorder, double budget) {
  check_program(program, device);
  const BlockWork work = block_work(program, device);
  SamplingPlan plan = plan_everything(program, work, wave_of(program, device.sm));
  if (plan.instructions > budget) {
    skip_waves(program, work, budget / 2, plan);
    shorten_loops(program, budget, never.value(), plan);
  }
  return Simulation(program, device, clock, work, plan, &recorder).run();
}

}  // namespace rooftile::gpu
