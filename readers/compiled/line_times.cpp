#include <algorithm>
#include <map>
#include <set>

#include "readers/compiled/read_kernel.h"
#include "sim/gpu/engine.h"

namespace rooftile::compiled {
namespace {

using gpu::Opcode;

constexpr double instruction_budget = 150e3;

// While a pipe computes, the time is that of its instruction. Otherwise it goes to what holds up a
// group, and first to memory, since the other groups are then waiting for that one.
enum Claim : std::uint8_t { tensor, other_pipe, issue, memory, latency, barrier, dispatch };

struct Span {
  Claim claim = dispatch;
  std::string_view reason;
  const std::vector<LineShare>* lines = nullptr;
  double weight = 1;
};

const gpu::Instruction& instruction_at(const gpu::WarpGroup& group, std::size_t index) {
  if (index < group.prologue.size()) return group.prologue[index];
  index -= group.prologue.size();
  return index < group.loop.size() ? group.loop[index] : group.epilogue[index - group.loop.size()];
}

bool is_signalled_by_memory(const gpu::TileProgram& program, int barrier) {
  for (const gpu::WarpGroup& group : program.groups) {
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const gpu::Instruction& each : *section) {
        if (each.barrier == barrier && each.uses_memory()) return true;
      }
    }
  }
  return false;
}

// The first SM's spans, and the times at which each starts and ends.
class Sweep {
 public:
  Sweep(const KernelProgram& kernel, const gpu::Recorder& recorder) {
    const gpu::TileProgram& program = kernel.program;
    for (const gpu::Recorder::PipeSpan& span : recorder.pipe_spans()) {
      if (instruction_at(program.groups[span.group], span.instruction).uses_memory()) continue;
      const Claim claim = span.pipe == gpu::Pipe::tensor  ? tensor
                          : span.pipe == gpu::Pipe::issue ? issue
                                                          : other_pipe;
      add(span.start, span.end,
          {claim, gpu::pipe_names.at(static_cast<std::size_t>(span.pipe)),
           &kernel.origins[span.group][span.instruction], span.weight});
    }
    std::map<int, bool> for_memory;
    for (const gpu::Recorder::GroupSpan& span : recorder.group_spans()) {
      if (span.between_blocks) {
        add(span.start, span.end, {dispatch, "block dispatch", &first_lines(kernel)});
        continue;
      }
      const bool waits = span.opcode == Opcode::wait;
      if (waits && !for_memory.contains(span.barrier))
        for_memory[span.barrier] = is_signalled_by_memory(program, span.barrier);
      const bool is_memory =
          waits ? for_memory[span.barrier] : gpu::Instruction{span.opcode}.uses_memory();
      add(span.start, span.end,
          {is_memory ? memory
           : waits   ? barrier
                     : latency,
           is_memory ? "memory wait" : "dependency", &kernel.origins[span.group][span.instruction],
           span.weight});
    }
    std::ranges::sort(changes_);
  }

  [[nodiscard]] std::map<SourceLine, std::map<std::string_view, double>> times() const {
    std::map<std::pair<const std::vector<LineShare>*, std::string_view>, double> by_instruction;
    std::set<std::pair<Claim, std::size_t>> open;
    Cycles now;
    for (const auto& [time, index] : changes_) {
      if (!open.empty()) {
        const auto end = open.lower_bound({static_cast<Claim>(open.begin()->first + 1), 0});
        const double each = (time - now).value() / as_double(std::distance(open.begin(), end));
        for (auto own = open.begin(); own != end; ++own) {
          const Span& span = spans_[own->second];
          by_instruction[{span.lines, span.reason}] += each * span.weight;
        }
      }
      now = time;
      if (const std::pair entry{spans_[index].claim, index}; open.erase(entry) == 0)
        open.insert(entry);
    }
    std::map<SourceLine, std::map<std::string_view, double>> by_line;
    for (const auto& [key, time] : by_instruction) {
      for (const LineShare& line : *key.first)
        by_line[line.source][key.second] += time * line.share;
    }
    return by_line;
  }

 private:
  // A block's start is put down to the first thing that it does.
  static const std::vector<LineShare>& first_lines(const KernelProgram& kernel) {
    static const std::vector<LineShare> none;
    return kernel.origins.back().empty() ? none : kernel.origins.back().front();
  }

  void add(Cycles start, Cycles end, const Span& span) {
    changes_.emplace_back(start, spans_.size());
    changes_.emplace_back(end, spans_.size());
    spans_.push_back(span);
  }

  std::vector<Span> spans_;
  std::vector<std::pair<Cycles, std::size_t>> changes_;
};

}  // namespace

std::vector<LineTime> time_by_line(const KernelProgram& kernel, const Device& device, Hertz clock) {
  gpu::Recorder recorder(false);
  gpu::record(kernel.program, device, clock, recorder, instruction_budget);
  std::vector<LineTime> lines;
  double total = 0;
  for (const auto& [source, reasons] : Sweep(kernel, recorder).times()) {
    LineTime line{source};
    for (const auto& [reason, time] : reasons) line.share += time;
    line.reason =
        std::ranges::max_element(reasons, {}, [](const auto& own) { return own.second; })->first;
    total += line.share;
    if (line.share > 0) lines.push_back(std::move(line));
  }
  for (LineTime& line : lines) line.share /= total;
  return lines;
}

}  // namespace rooftile::compiled
