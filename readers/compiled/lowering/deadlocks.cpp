#include "readers/compiled/lowering/deadlocks.h"

#include <fmt/format.h>

#include <map>

namespace rooftile::compiled {

namespace {

std::vector<gpu::Instruction*> instructions_of(gpu::WarpGroup& group) {
  std::vector<gpu::Instruction*> all;
  for (auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
    for (gpu::Instruction& each : *section) all.push_back(&each);
  }
  return all;
}

}  // namespace

// Only waits without a lag can form a circle, so one step of one block shows them all.
void break_deadlocks(KernelProgram& kernel) {
  std::vector<std::vector<gpu::Instruction*>> groups;
  std::map<int, int> signals_left;
  for (gpu::WarpGroup& group : kernel.program.groups) {
    for (const gpu::Instruction* each : groups.emplace_back(instructions_of(group)))
      signals_left[each->barrier] += each->signals() ? 1 : 0;
  }
  const auto blocks = [&](const gpu::Instruction& each) {
    return each.opcode == gpu::Opcode::wait && each.lag == 0 && signals_left[each.barrier] > 0;
  };
  std::vector<std::size_t> done(groups.size());
  while (true) {
    bool moved = false;
    std::optional<std::size_t> stuck;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (std::size_t& at = done[group]; at < groups[group].size() && !blocks(*groups[group][at]);
           ++at) {
        if (groups[group][at]->signals()) --signals_left[groups[group][at]->barrier];
        moved = true;
      }
      if (done[group] < groups[group].size()) stuck = group;
    }
    if (!stuck) return;
    if (moved) continue;
    *groups[*stuck][done[*stuck]] = gpu::scalar(Cycles(0));
    const std::vector<LineShare>& lines = kernel.origins[*stuck][done[*stuck]];
    kernel.warnings.push_back(fmt::format(
        "a wait{} does not fit the tile program's steps and is left out, so the time may be too "
        "low",
        lines.empty() ? ""
                      : fmt::format(" for {}:{}", lines[0].source.file, lines[0].source.line)));
  }
}

}  // namespace rooftile::compiled
