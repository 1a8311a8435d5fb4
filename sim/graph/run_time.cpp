#include "sim/graph/run_time.h"

#include <algorithm>

namespace rooftile {

void Part::add(Seconds spent, Seconds bound, std::string_view limit) {
  time += spent;
  roofline += bound;
  limits[limit] += spent;
}

std::string_view Part::main_limit() const {
  const auto most =
      std::ranges::max_element(limits, {}, [](const auto& each) { return each.second; });
  return most != limits.end() ? most->first : "";
}

void RunTime::add(const RunTime& other, double repeats) {
  time += other.time * repeats;
  bound += other.bound * repeats;
  energy += other.energy * repeats;
  busy.add(other.busy, repeats);
  throttling.add(other.throttling, repeats);
  operators += other.operators * repeats;
  for (const auto& [name, theirs] : other.parts) {
    Part& part = parts[name];
    part.time += theirs.time * repeats;
    part.roofline += theirs.roofline * repeats;
    part.throttled += theirs.throttled * repeats;
    part.calls += theirs.calls * repeats;
    part.flops += theirs.flops * repeats;
    part.dram_bytes += theirs.dram_bytes * repeats;
    for (const auto& [limit, spent] : theirs.limits) part.limits[limit] += spent * repeats;
  }
}

void RunTime::relieve(double share) {
  time -= throttling.lost * share;
  energy += throttling.saved * share;
  throttling.add(Throttling(throttling), -share);
  bound = std::min(bound, time);
  for (auto& [name, part] : parts) {
    const Seconds gained = part.throttled * share;
    if (gained == Seconds(0)) continue;
    for (auto& [limit, spent] : part.limits) spent -= gained * (spent / part.time);
    part.time -= gained;
    part.throttled -= gained;
    part.roofline = std::min(part.roofline, part.time);
  }
}

RunTime RunTime::renamed(const std::string& name) const {
  RunTime run{time, bound, energy, busy, operators};
  for (const auto& [old, part] : parts)
    run.parts[name].add(part.time, part.roofline, part.main_limit());
  return run;
}

}  // namespace rooftile
