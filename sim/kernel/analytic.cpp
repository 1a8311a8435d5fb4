#include "sim/kernel/analytic.h"

#include <cmath>
#include <functional>
#include <utility>

#include "sim/gpu/dram.h"

namespace rooftile::kernel {
namespace {

using gpu::Instruction;
using gpu::Opcode;

// Three counts of how misses bunch together. They are matched to the cycle engine, and no
// measurement moves them. A step waits for the slowest of its requests. If each of n misses with a
// small chance p, one of them does with a chance of about n p.
constexpr double requests_in_step = 8;
// Blocks that share a tile drift into step behind the one that misses it. So many of them wait for
// one fill from DRAM, and so many for one from the cache behind L2.
constexpr double waiters_on_dram = 4;
constexpr double waiters_on_cache = 2;
// Later waves are out of step, and a block waits for DRAM if either of its operands does.
constexpr double operands_in_step = 2;
// Write-backs turn a channel round only while it also reads: at most so many bytes for each one
// read.
constexpr double writes_amid_reads = 4;

// The time of work that needs two resources, for `a` and for `b`. Requests reach neither quite
// evenly, so the busier one sometimes idles while they queue at the other. In the engine that costs
// about 5% where the two are equal, and the loss falls with the eighth power of their ratio, to
// under 0.01% at 0.4.
Seconds contended(Seconds a, Seconds b) {
  const Seconds larger = a > b ? a : b;
  const Seconds smaller = a > b ? b : a;
  if (smaller <= larger * 0.4) return larger;
  const double closeness = smaller / larger;
  const double fourth = closeness * closeness * closeness * closeness;
  return larger * (1 + 0.05 * fourth * fourth);
}

// The time of work that takes `idle` while DRAM is unloaded and `waits` more under its full load,
// and that keeps DRAM busy for `dram`. It solves time = idle + waits x dram / time.
Seconds under_load(Seconds idle, Seconds waits, Seconds dram) {
  if (idle + waits <= dram) return idle + waits;
  return idle * (1 + std::sqrt(1 + 4 * (waits / idle) * (dram / idle))) / 2;
}

Cycles busiest(const gpu::PipeCycles& pipes) {
  return *std::max_element(pipes.begin(), pipes.end());
}

// By Little's law, a window of bytes in flight moves once in each round trip.
Cycles through_port(const gpu::TileAddress& tile, const gpu::TileProgram& program,
                    const Device& device) {
  const Bytes bytes = program.received(tile);
  const Cycles by_window = device.l2.latency * device.clock * (bytes / device.sm.bytes_in_flight);
  return std::max(bytes / device.sm.port_bandwidth, by_window / (tile.split ? 1 : tile.multicast));
}

bool is_lagged_wait(const Instruction& instruction) {
  return instruction.opcode == Opcode::wait && instruction.lag > 0;
}

// The part of a loop between a wait and an arrival, that passes a turn from
// one group to the next. Empty if the group takes no turns.
std::span<const Instruction> turn_of(const gpu::WarpGroup& group, const gpu::TileProgram& program) {
  const auto is_turn = [&](const Instruction& wait) {
    return wait.opcode == Opcode::wait &&
           std::ranges::any_of(program.groups, [&](const gpu::WarpGroup& other) {
             return &other != &group && std::ranges::any_of(other.loop, [&](const Instruction& i) {
               return i.opcode == Opcode::arrive && i.barrier == wait.barrier;
             });
           });
  };
  const auto begin = std::ranges::find_if(group.loop, is_turn);
  const auto end = std::find_if(begin, group.loop.end(),
                                [](const Instruction& i) { return i.opcode == Opcode::arrive; });
  if (end == group.loop.end()) return {};
  return {begin, end};
}

// How long after an even finish the last of a grid's unequal blocks ends, as a share of its
// longest. Blocks in no useful order leave two thirds. Where they launch longest first, the shorter
// ones even that out, which takes about three waves of them.
double ragged_share(const gpu::Grid& grid, double wave) {
  constexpr double unordered = 2.0 / 3;
  constexpr double waves_to_even_out = 3;
  const gpu::StepRange& steps = grid.steps;
  const Count last = (grid.extent[steps.axis] - 1) / steps.repeat;
  const auto length = [&](Count i) { return steps.end.at(i) - steps.first.at(i); };
  const Count last_band = (grid.extent[0] - 1) % std::min(grid.band, grid.extent[0]) + 1;
  const double ordered =
      steps.axis == 1 && length(0) >= length(last) ? product(last_band, grid.extent[1]) : 0;
  const double left = 1 - std::min(1.0, ordered / (waves_to_even_out * wave));
  return unordered * left * left;
}

bool only_for_pieces(const gpu::Instruction& instruction) {
  return instruction.pieces == gpu::Pieces::others || instruction.pieces == gpu::Pieces::merging;
}

Cycles transfer_time(const Instruction& instruction, const gpu::InstructionTiming& timing,
                     const gpu::TileProgram& program, const Device& device) {
  return std::max(
      {timing.busy, timing.shared_busy, through_port(instruction.tile, program, device)});
}

bool surely_hits(std::span<const Instruction> section, const Instruction& read,
                 const gpu::TileProgram& program) {
  return rereads(section, read) || program.buffers[read.tile.buffer].resident == 1;
}

// How long a section's work on the pipes holds up its group.
class PipeTrace {
 public:
  // `start` includes the barrier's latency, which an asynchronous product's signal takes.
  Cycles run(const Instruction& instruction, const gpu::InstructionTiming& timing, Cycles start) {
    const Cycles busy = std::max(timing.busy, timing.shared_busy);
    const bool multiplies = instruction.opcode == Opcode::mma;
    if (!instruction.signals()) {
      if (!multiplies) beside_ += busy + timing.latency;
      return busy + timing.latency;
    }
    background_ += busy;
    if (multiplies) product_ = {instruction.barrier, busy, start + busy + timing.latency};
    return {};
  }

  // A product that its own step waits for runs beside only what lies between the two.
  Cycles wait(int barrier, Cycles now) {
    if (barrier != product_.barrier || background_ != product_.busy) return {};
    background_ = {};
    return std::max(Cycles(0), product_.done - now);
  }

  // Any other runs beside the other pipes' work, of this step or the next.
  [[nodiscard]] Cycles uncovered() const { return std::max(Cycles(0), background_ - beside_); }

 private:
  struct Product {
    int barrier = gpu::no_barrier;
    Cycles busy;
    Cycles done;
  };

  Cycles background_;
  Cycles beside_;
  Product product_;  // the last asynchronous one
};

}  // namespace

AnalyticLaunch::AnalyticLaunch(const gpu::TileProgram& program, const Device& device)
    : device_(device),
      slots_per_sm_(as_double(gpu::blocks_per_sm(program, device.sm))),
      persistent_(program.persistent),
      work_(gpu::block_work(program, device)) {
  const double sms = as_double(device.sm.count);
  const double wave = slots_per_sm_ * sms;
  std::vector<gpu::StepSummary> steps;
  steps.reserve(program.grids.size());
  for (const gpu::Grid& grid : program.grids) steps.push_back(grid.summarize_steps());
  const TrafficEstimate estimate = estimate_traffic(program, steps, device, wave);
  traffic_ = estimate.total;

  // Write-backs beyond what the cache may hold dirty cannot wait for an idle moment.
  const Bytes buffered = device.last_cache().capacity * device.last_cache().dirty_share;
  const Bytes interrupting = std::clamp(traffic_.written.dram - buffered, Bytes(0),
                                        traffic_.read.dram * writes_amid_reads);
  ReadLoad reads;
  for (const ReadLoad& part : estimate.reads) reads.add(part);
  const double blocks = as_double(program.blocks());
  gpu::StepSummary all;
  for (const gpu::StepSummary& own : steps)
    all = {all.total + own.total, std::max(all.longest, own.longest)};
  total_ = work_.of(blocks, all.total);
  memory_time_ = memory_time(
      {reads.load.l2 + total_.write_load, traffic_.beyond_l2(),
       reads.load.dram + traffic_.written.dram + interrupting * gpu::turnaround_cost(device.hbm),
       traffic_.crossing()});
  const gpu::LevelBytes& written = traffic_.written;
  write_cost_ = memory_time({total_.write_load, written.beyond_l2, {}, written.crossing}) /
                std::max(total_.written, Bytes(1));
  last_wave_ = blocks - (std::ceil(blocks / wave) - 1) * wave;
  last_writes_ = memory_time({.dram = written.dram}) *
                 (work_.per_block.written * last_wave_ / std::max(total_.written, Bytes(1)));
  estimate_latencies(program);
  trace_groups(program);

  ReadLoad of_whole;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    of_whole.add(estimate.reads[i]);
    if (steps.size() == 1 || blocks <= 2 * wave) continue;
    const gpu::Work work = work_.of(as_double(program.grids[i].blocks()), steps[i].total);
    phases_.push_back({busiest(work.busy) / sms, memory_time(estimate.reads[i].load)});
  }
  const double dealt = as_double(program.dealt_blocks);
  whole_ = batch_of(blocks - dealt, all.total / blocks, as_double(all.longest), of_whole);
  const gpu::StepSummary& last = steps.back();
  whole_.ragged_steps =
      as_double(last.longest - last.shortest) * ragged_share(program.grids.back(), wave);
  if (dealt == 0) return;
  // Stream-K gives each slot an equal share of the dealt steps. About half of the shares start in
  // the middle of a block, and so make one more piece to merge.
  const double shares = std::min(wave, dealt * whole_.steps);
  const double longest = std::ceil(dealt * whole_.steps / shares);
  dealt_ = batch_of(shares, longest, longest, estimate.reads.back());
  for (const gpu::WarpGroup& group : program.groups) {
    dealt_.extra = dealt_.extra + trace(group.epilogue, group, program, true);
  }
  total_.add(work_.per_extra_piece, shares / 2);
}

void AnalyticLaunch::estimate_latencies(const gpu::TileProgram& program) {
  Bytes distinct(1);
  Seconds dram_latency;
  Seconds queue_latency;
  for (const gpu::Buffer& buffer : program.buffers) {
    distinct += buffer.size;
    dram_latency = std::max(dram_latency, buffer.dram_latency(device_.hbm));
    queue_latency = std::max(queue_latency, buffer.queue_latency(device_.hbm));
  }
  distinct = std::max(Bytes(1), distinct - traffic_.written.l2);
  const Seconds cache_latency = device_.last_cache().latency;
  const Seconds to_dram = dram_latency - cache_latency;
  const double first_from_dram = std::min(1.0, requests_in_step * traffic_.read.dram / distinct);
  first_trip_ = cache_latency + to_dram * first_from_dram;
  // The mean latency weighs each level by the share of requests that wait for it.
  // The blocks of a lone wave never come out of step, so all the readers of a tile wait for it.
  const Bytes asked = std::max(traffic_.read.l2, Bytes(1));
  const bool in_step = program.blocks() <= device_.sm.count;
  const double from_dram = std::min({1.0, traffic_.read.dram / distinct,
                                     in_step ? 1 : waiters_on_dram * traffic_.read.dram / asked});
  const double beyond_l2 =
      std::clamp(waiters_on_cache * traffic_.read.beyond_l2 / asked, from_dram, 1.0);
  mean_latency_ =
      device_.l2.latency + (cache_latency - device_.l2.latency) * beyond_l2 + to_dram * from_dram;
  steady_trip_ = std::min(
      first_trip_, device_.l2.latency + (mean_latency_ - device_.l2.latency) * operands_in_step);
  // The load builds up from nothing, so a short launch meets less of it.
  const Seconds busy = memory_time({.dram = traffic_.dram()});
  const Seconds queue = queue_latency * (busy / (busy + gpu::load_horizon(device_.hbm)));
  queues_ = {.of_byte = queue * from_dram,
             .first = queue * first_from_dram,
             .steady = queue * std::min(first_from_dram, from_dram * operands_in_step)};
  write_dram_cost_ =
      memory_time({.dram = traffic_.written.dram}) / std::max(total_.written, Bytes(1));
}

// The levels of memory work at once, so the busiest one sets the time.
Seconds AnalyticLaunch::memory_time(const gpu::LevelBytes& load) const {
  return std::max({load.l2 / device_.l2.bandwidth, device_.l2.time_to_cross(load.crossing),
                   device_.l3 ? load.beyond_l2 / device_.l3->bandwidth : Seconds(),
                   load.dram / (device_.hbm.bandwidth * device_.hbm.efficiency)});
}

AnalyticLaunch::Batch AnalyticLaunch::batch_of(double blocks, double steps, double longest,
                                               const ReadLoad& reads) const {
  const Bytes asked = std::max(reads.asked, Bytes(1));
  return {.blocks = blocks,
          .steps = steps,
          .longest = longest,
          .read_cost = memory_time(reads.load) / asked,
          .dram_cost = memory_time({.dram = reads.load.dram}) / asked};
}

// Some grids wait for memory and others for the pipes, one after the other.
Seconds AnalyticLaunch::phased_time(Hertz clock) const {
  Seconds total = (fill_ + block_chain_).at({clock, first_trip_});
  for (const Path& phase : phases_) total += std::max(phase.cycles / clock, phase.fixed);
  return phases_.empty() ? Seconds() : total;
}

// The time for which a section holds up its group. With `dealt`, only what pieces add to it.
AnalyticLaunch::Path AnalyticLaunch::trace(std::span<const Instruction> section,
                                           const gpu::WarpGroup& group,
                                           const gpu::TileProgram& program, bool dealt) const {
  const Sm& sm = device_.sm;
  constexpr Path trip{.trips = 1};
  Path path;
  const Path hit{.fixed = device_.l2.latency};
  PipeTrace pipes;
  Cycles copy_latency;
  bool reads_pending = false;
  for (const Instruction& instruction : section) {
    if (only_for_pieces(instruction) != dealt) continue;
    if (instruction.reads_memory()) {
      const gpu::InstructionTiming timing =
          gpu::time_instruction(instruction, group, program, device_);
      path.cycles += transfer_time(instruction, timing, program, device_);
      copy_latency = timing.latency;
      reads_pending |= instruction.signals();
      if (instruction.signals()) continue;
      path = path + (dealt || surely_hits(section, instruction, program) ? hit : trip);
    } else if (instruction.uses_memory()) {
      if (instruction.signals()) continue;
      path.cycles +=
          transfer_time(instruction, gpu::time_instruction(instruction, group, program, device_),
                        program, device_);
    } else if (instruction.opcode != Opcode::wait) {
      path.cycles +=
          pipes.run(instruction, gpu::time_instruction(instruction, group, program, device_),
                    path.cycles + sm.barrier_latency);
    } else if (instruction.lag == 0 && std::exchange(reads_pending, false)) {
      path = path + trip + Path{sm.barrier_latency};
    } else if (instruction.lag == 0) {
      path.cycles += pipes.wait(instruction.barrier, path.cycles);
    }
  }
  path.cycles += pipes.uncovered() + copy_latency;
  return path;
}

// Operands with barriers of their own, such as keys and values, each have a ring of buffers. A wait
// for the group's own copies is no ring: it lets `lag` steps share one trip to memory.
AnalyticLaunch::Path AnalyticLaunch::trace_loaders(const gpu::WarpGroup& group,
                                                   const gpu::TileProgram& program) {
  const Path barrier{device_.sm.barrier_latency};
  constexpr Path trip{.trips = 1};
  const Path step = trace(group.loop, group, program, false);
  const auto refill = std::ranges::find_if(group.loop, is_lagged_wait);
  double rings = 0;
  Cycles issuing;
  for (const Instruction& each : group.loop) {
    issuing += each.cycles;
    if (each.opcode != Opcode::wait) continue;
    const bool own = std::ranges::any_of(group.loop, [&](const Instruction& copy) {
      return copy.reads_memory() && copy.barrier == each.barrier;
    });
    if (own && each.lag > 0 && &each != &*refill) {
      copy_chain_ = (step + barrier + trip) * ratio(1, each.lag);
    } else {
      ++rings;
    }
  }
  copy_chain_.cycles = std::max(copy_chain_.cycles, issuing);
  copy_chain_.fixed = step.fixed;
  stages_ = as_double(refill->lag) * rings;
  stage_cycle_ = step + (barrier * 2 + trip) * rings;
  first_transfer_ = step.cycles / rings;
  return trace(group.prologue, group, program, false) + Path{first_transfer_, step.fixed} +
         barrier + trip;
}

void AnalyticLaunch::trace_groups(const gpu::TileProgram& program) {
  const Pace pace{device_.clock, steady_trip_};
  bool refills_late = false;
  Path epilogue;
  for (const gpu::WarpGroup& group : program.groups) {
    if (std::any_of(std::ranges::find_if(group.loop, is_lagged_wait), group.loop.end(),
                    std::mem_fn(&Instruction::reads_memory))) {
      fill_ = trace_loaders(group, program);
      refills_late = std::ranges::any_of(group.prologue, is_lagged_wait);
      continue;
    }
    const Path step = trace(group.loop, group, program, false);
    epilogue = trace(group.epilogue, group, program, false);
    const Path ends = trace(group.prologue, group, program, false) + epilogue;
    if (const auto turn = turn_of(group, program); !turn.empty())
      turn_chain_.cycles += trace(turn, group, program, false).cycles + device_.sm.barrier_latency;
    ends_overlap_ |= group.loop.empty();
    if (step.at(pace) > step_chain_.at(pace)) step_chain_ = step;
    if (ends.at(pace) > block_chain_.at(pace)) block_chain_ = ends;
  }
  stage_cycle_.cycles += step_chain_.cycles;
  if (refills_late && fill_.at(pace) > epilogue.at(pace)) refill_ = fill_ + epilogue * -1;
  fill_.cycles += device_.sm.dispatch_latency;
}

// The time that the ports and the memory need for `work` of each of `resident` blocks on an SM,
// with `active` blocks on the device.
Seconds AnalyticLaunch::fetch_time(const Batch& batch, const gpu::Work& work, double resident,
                                   double active, Hertz clock) const {
  const Sm& sm = device_.sm;
  const Cycles port = std::max(work.received, work.written) / sm.port_bandwidth;
  const Seconds window = mean_latency_ * (work.read / sm.bytes_in_flight) +
                         device_.l2.latency * (work.written / sm.bytes_in_flight);
  return std::max(std::max(port / clock, window) * resident,
                  std::max(work.read * batch.read_cost, work.written * write_cost_) * active);
}

// Likewise, with the SM's pipes.
Seconds AnalyticLaunch::share_time(const Batch& batch, const gpu::Work& work, double resident,
                                   double active, Hertz clock) const {
  return contended(busiest(work.busy) * resident / clock,
                   fetch_time(batch, work, resident, active, clock));
}

// A step takes the longest of its own dependent chain, one buffer's round trip over the number of
// buffers, and its share of the SM and the memory. A lone block whose chain is the limit has
// nothing to queue behind, so the limits then do not contend.
Seconds AnalyticLaunch::step_time(const Batch& batch, double resident, double active,
                                  Pace pace) const {
  const Seconds alone = std::max({step_chain_.at(pace), copy_chain_.at(pace), turn_chain_.at(pace),
                                  stages_ > 0 ? stage_cycle_.at(pace) / stages_ : Seconds()});
  const Seconds shared = share_time(batch, work_.per_step, resident, active, pace.clock);
  const bool queues = resident > 1 || alone < shared * 0.99;
  return queues ? contended(alone, shared) : std::max(alone, shared);
}

// From the arrival of the first step's tiles to the end of the last step, less `steps` steps at the
// loop's pace. Where memory sets that pace, the first tiles have come already and the last have yet
// to be multiplied. Where the buffers do, the first `stages_` steps wait for none to be freed.
Seconds AnalyticLaunch::drain_time(const Batch& batch, double steps, double resident, double active,
                                   Pace pace) const {
  if (stages_ == 0 || steps < 1) return {};
  const Seconds chain = step_chain_.at(pace);
  const Seconds computing =
      std::max({chain, turn_chain_.at(pace), busiest(work_.per_step.busy) * resident / pace.clock});
  const Seconds fetching = fetch_time(batch, work_.per_step, resident, active, pace.clock);
  const Seconds ring = stage_cycle_.at(pace) / stages_;
  const Seconds copying = copy_chain_.at(pace);
  const double ahead = std::min(stages_, steps);
  return std::max({computing * steps, fetching * steps - first_transfer_ / pace.clock + chain,
                   ring * (steps - ahead) + chain * ahead, copying * (steps - 1) + chain}) -
         std::max({computing, fetching, ring, copying}) * steps;
}

// The time of one of `active` blocks: pipeline fill, loop, drain, and prologue and epilogue. In an
// overlapped wave, one block's fill and epilogue hide behind another's loop.
Seconds AnalyticLaunch::unqueued_time(const Batch& batch, double steps, double active,
                                      bool overlapped, Hertz clock) const {
  const Pace pace{clock, overlapped ? steady_trip_ : first_trip_};
  const double resident = std::ceil(active / as_double(device_.sm.count));
  const Seconds extra = batch.extra.at(pace);
  const Seconds alone = block_chain_.at(pace) + extra;
  const Seconds own_loop = step_time(batch, 1, 1, pace) * steps;
  const Seconds loop = step_time(batch, resident, active, pace) * steps;
  if (overlapped && (resident > 1 || !persistent_)) {
    const Seconds start =
        persistent_ ? refill_.at(pace) : fill_.at(pace) + drain_time(batch, steps, 1, 1, pace);
    return contended(
        start + own_loop + alone,
        std::max(share_time(batch, work_.of(1, steps), resident, active, clock), loop));
  }
  const Seconds ends = std::max(alone, share_time(batch, work_.per_block, resident, active, clock));
  if (overlapped && persistent_) {
    // The next block's tiles arrive during the epilogue.
    const Seconds computing = own_loop + refill_.at(pace);
    return std::max(loop, ends_overlap_ ? contended(computing, ends) + extra : computing + ends);
  }
  return fill_.at(pace) + loop + drain_time(batch, steps, resident, active, pace) + ends;
}

// The longest of that block's chains of trips, each slowed by the load that all the blocks put on
// DRAM. A first fill meets no load, and a persistent block's later ones are hidden.
Seconds AnalyticLaunch::queued_time(const Batch& batch, double steps, double active,
                                    bool overlapped, Hertz clock) const {
  const Seconds queue = overlapped ? queues_.steady : queues_.first;
  if (queue == Seconds(0)) return {};
  const Pace pace{clock, overlapped ? steady_trip_ : first_trip_};
  const double resident = std::ceil(active / as_double(device_.sm.count));
  const Bytes read = work_.per_block.read + work_.per_step.read * steps;
  const Bytes written = work_.per_block.written + work_.per_step.written * steps;
  const Seconds dram =
      (read * batch.dram_cost + (overlapped ? written * write_dram_cost_ : Seconds())) * active;
  const bool streams = overlapped && persistent_;
  const Path ends = streams ? Path{} : overlapped ? fill_ + block_chain_ : Path{};
  const Seconds outside = overlapped ? Seconds() : (fill_ + block_chain_).at(pace);
  const double ahead = streams ? 0 : std::min(stages_, steps);
  const double turns = read * resident / device_.sm.bytes_in_flight;
  Seconds longest =
      turns > 0 ? under_load(mean_latency_ * turns, queues_.of_byte * turns, dram) : Seconds();
  const Path computing{std::max(step_chain_.cycles, busiest(work_.per_step.busy)),
                       step_chain_.fixed, step_chain_.trips};
  for (const Path& loop :
       {computing * steps, copy_chain_ * std::max(0.0, steps - 1) + step_chain_,
        stage_cycle_ * (stages_ > 0 ? (steps - ahead) / stages_ : 0) + step_chain_ * ahead}) {
    if (const Path path = ends + loop; path.trips > 0)
      longest = std::max(longest, outside + under_load(path.at(pace), queue * path.trips, dram));
  }
  return longest;
}

Seconds AnalyticLaunch::block_time(const Batch& batch, double steps, double active, bool overlapped,
                                   Hertz clock) const {
  return std::max(unqueued_time(batch, steps, active, overlapped, clock),
                  queued_time(batch, steps, active, overlapped, clock));
}

// The first wave starts cold, later ones overlap their predecessors, and a partial last wave has
// the memory to itself.
Seconds AnalyticLaunch::batch_time(const Batch& batch, bool first, Hertz clock) const {
  const double wave = slots_per_sm_ * as_double(device_.sm.count);
  const double active = std::min(batch.blocks, wave);
  const double waves = batch.blocks / wave;
  // A batch that follows others fills the gaps that they leave.
  const bool hidden_fill = !first && persistent_;
  if (waves <= 1) {
    const Seconds whole = block_time(batch, batch.steps, active, hidden_fill, clock);
    return std::max(whole, block_time(batch, batch.longest, 1, hidden_fill, clock));
  }
  const Seconds opening = block_time(batch, batch.steps, wave, hidden_fill, clock);
  const Seconds steady = block_time(batch, batch.steps, wave, true, clock);
  if (batch.longest > batch.steps + 1) {
    // Blocks of unequal length keep every slot busy, and end at least half a step apart on average.
    const Seconds even =
        opening + steady * (waves - 1) +
        std::max(block_time(batch, 1, 1, true, clock) / 2,
                 step_time(batch, 1, 1, {clock, steady_trip_}) * batch.ragged_steps);
    return std::max(even, block_time(batch, batch.longest, wave, hidden_fill, clock));
  }
  const double tail = batch.blocks - std::floor(waves) * wave;
  return opening + steady * (std::floor(waves) - 1) +
         (tail > 0 ? block_time(batch, batch.steps, tail, true, clock) : Seconds());
}

// What the last wave's epilogues write is still on its way to DRAM when its blocks are done.
Seconds AnalyticLaunch::write_back(Hertz clock) const {
  if (last_writes_ == Seconds(0)) return {};
  const double resident = std::ceil(last_wave_ / as_double(device_.sm.count));
  const Seconds alone = block_chain_.at({clock, first_trip_});
  const Seconds ends =
      std::max(alone, share_time(whole_, work_.per_block, resident, last_wave_, clock));
  const Seconds storing = work_.per_block.written / device_.sm.port_bandwidth / clock;
  return std::max(Seconds(), alone - storing) + last_writes_ - ends;
}

Seconds AnalyticLaunch::time(Hertz clock) const {
  Seconds total;
  if (whole_.blocks > 0) total += std::max(batch_time(whole_, true, clock), phased_time(clock));
  if (dealt_.blocks > 0) total += batch_time(dealt_, whole_.blocks == 0, clock);
  // The last store takes a trip to L2. No launch beats its memory traffic or its busiest pipe.
  const Seconds ramp = device_.sm.dispatch_latency / clock + first_trip_;
  total = std::max(total + std::max(device_.l2.latency, write_back(clock)), memory_time_ + ramp);
  return std::max(total, busiest(total_.busy) / as_double(device_.sm.count) / clock);
}

}  // namespace rooftile::kernel
