#include "scenario/kernel/kernel_timeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/gpu/engine.h"
#include "sim/kernel/program_names.h"

namespace rooftile {
namespace {

class ChipCounters {
 public:
  ChipCounters(const Device& device, Hertz clock) : device_(device), clock_(clock) {}

  void add_launch(const gpu::Recorder& recorder, Seconds start) {
    const Cycles width = recorder.bin_width();
    for (const gpu::Recorder::Bin& bin : recorder.bins()) {
      add_bin(bin, start, width);
      start += width / clock_;
    }
    add_bin({}, start, width);
  }

  void move_to(Timeline& timeline) {
    for (auto& [name, samples] : samples_) {
      if (std::ranges::any_of(samples, [](auto each) { return each.second > 0; }))
        timeline.add({"Chip", name, std::move(samples)});
    }
  }

 private:
  void add_bin(const gpu::Recorder::Bin& bin, Seconds time, Cycles width) {
    for (std::size_t pipe = 0; pipe < gpu::pipe_count; ++pipe) {
      samples_[fmt::format("{} busy, %", gpu::pipe_names[pipe])].emplace_back(
          time, 100 * (bin.busy[pipe] / (width * device_.sm.count)));
    }
    const auto add_rate = [&](const char* name, Bytes bytes) {
      samples_[fmt::format("{}, GB/s", name)].emplace_back(
          time, (bytes / (width / clock_)).value() / 1e9);
    };
    add_rate("L2", bin.traffic.l2());
    if (device_.l3) add_rate("L3", bin.traffic.beyond_l2());
    add_rate("DRAM reads", bin.traffic.read.dram);
    add_rate("DRAM writes", bin.traffic.written.dram);
  }

  const Device& device_;
  Hertz clock_;
  std::map<std::string, std::vector<std::pair<Seconds, double>>> samples_;
};

// "mma", "copy keys"
std::string instruction_name(gpu::Opcode opcode, int buffer, const gpu::TileProgram& program) {
  std::string name(kernel::opcode_names.at(static_cast<std::size_t>(opcode)));
  if (gpu::Instruction{opcode}.uses_memory()) name += " " + program.buffers[buffer].name;
  return name;
}

// "wait for barrier 2 (loaders: copy keys)"
std::string wait_name(int barrier, const gpu::TileProgram& program) {
  std::vector<std::string> signallers;
  for (const gpu::WarpGroup& group : program.groups) {
    std::vector<std::string> own;
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const gpu::Instruction& each : *section) {
        if (each.signals() && each.barrier == barrier)
          own.push_back(instruction_name(each.opcode, each.tile.buffer, program));
      }
    }
    if (!own.empty()) signallers.push_back(fmt::format("{}: {}", group.name, fmt::join(own, ", ")));
  }
  return fmt::format("wait for barrier {} ({})", barrier, fmt::join(signallers, "; "));
}

// One track for each warp group of each block that the first SM holds. An overview has its first
// slot only, and no more than a share of its room.
void draw_groups(const gpu::Recorder& recorder, const gpu::TileProgram& program, Seconds start,
                 Hertz clock, Timeline& timeline) {
  std::size_t room = timeline.capacity() / 4;
  for (const gpu::Recorder::GroupSpan& span : recorder.group_spans()) {
    if (span.slot > 0 && !timeline.is_full_detail()) continue;
    if (room-- == 0) {
      timeline.note(
          fmt::format("The warp groups of {} are shown for its start only.", program.name));
      return;
    }
    const bool waits = span.between_blocks || span.opcode == gpu::Opcode::wait;
    std::string name = span.between_blocks ? "wait for a block"
                       : waits             ? wait_name(span.barrier, program)
                                           : instruction_name(span.opcode, span.buffer, program);
    const std::string& group = program.groups[span.group].name;
    timeline.add("SM 0",
                 span.slot == 0 ? group : fmt::format("{} in slot {}", group, span.slot + 1),
                 {{start + span.start / clock, start + span.end / clock, std::move(name),
                   waits ? "waiting" : "instruction"}});
  }
}

}  // namespace

void draw_kernel(const kernel::Lowering& lowering, const Device& device, Hertz clock,
                 Timeline& timeline) {
  ChipCounters counters(device, clock);
  Seconds start;
  for (const gpu::TileProgram& program : lowering.launches) {
    start += device.launch_latency;
    gpu::Recorder recorder;
    const gpu::KernelStats stats = gpu::record(program, device, clock, recorder);
    for (const gpu::BlockSpan& block : stats.timeline) {
      timeline.add(
          fmt::format("SM {}", block.sm), "blocks",
          {{start + block.start / clock, start + block.end / clock, program.name, "block"}});
    }
    if (timeline.is_full_detail() || &program == &lowering.launches[lowering.main])
      draw_groups(recorder, program, start, clock, timeline);
    if (timeline.is_full_detail()) {
      for (const gpu::Recorder::PipeSpan& span : recorder.pipe_spans()) {
        const std::string name(gpu::pipe_names[static_cast<std::size_t>(span.pipe)]);
        timeline.add("SM 0", name + " pipe",
                     {{start + span.start / clock, start + span.end / clock, name, "pipe"}});
      }
      counters.add_launch(recorder, start);
    }
    if (stats.extrapolated_share > 0) {
      timeline.note(fmt::format("{:.0f}% of the time of {} is extrapolated, and not shown.",
                                100 * stats.extrapolated_share, program.name));
    }
    start += std::max(stats.cycles * (1 - stats.extrapolated_share),
                      recorder.bin_width() * as_double(recorder.bins().size())) /
             clock;
  }
  counters.move_to(timeline);
}

}  // namespace rooftile
