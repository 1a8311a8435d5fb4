#include "sim/training/step_timer.h"

#include <algorithm>

#include "sim/training/step_graph.h"

namespace rooftile {
namespace {

// `shown` is the stage whose breakdown is wanted, and the busiest when it has no value yet.
StepTime simulate(const StepGraph& step, const StepWork& work, Count stages, const Power& power,
                  std::optional<Count>& shown) {
  const std::vector<Span> spans = execute(step.graph, step.demands);
  StepTime time{.stages = std::vector<StageTime>(stages)};
  RunTime& run = time.run;
  const Seconds length = spans[last_to_end(spans)].end;
  std::vector<Joules> energies(stages, power.idle * length);
  for (std::size_t id = 0; id < spans.size(); ++id) {
    const GraphIndex stage = step.graph.nodes[id].rank;
    if (!step.contents[id].kind.empty()) time.stages[stage].busy += step.demands[id].duration;
    for (const auto& [piece, count] : step.contents[id].pieces)
      energies[stage] += (work[piece].energy - power.idle * work[piece].time) * count;
  }
  if (!shown)
    shown = std::ranges::max_element(time.stages, {}, &StageTime::busy) - time.stages.begin();
  // Each piece has many lines, so it is added once, with its count.
  std::map<std::pair<bool, WorkId>, double> counts;
  for (std::size_t id = 0; id < spans.size(); ++id) {
    const GraphNode& node = step.graph.nodes[id];
    if (node.rank != *shown) continue;
    for (const auto& [piece, count] : step.contents[id].pieces)
      counts[{node.stream != index_of(Stream::compute), piece}] += count;
  }
  for (const auto& [key, count] : counts) {
    const auto& [is_beside, piece] = key;
    if (is_beside) run.parts[work[piece].parts.begin()->first].calls += count;
    if (!is_beside) run.add(work[piece], count);
  }
  add_delays(
      step.graph, step.demands, spans, *shown,
      [&](GraphIndex id) { return work[step.contents[id].pieces.front().first]; }, run);
  run.time = length;
  run.bound = critical_path(step.graph, step.bounds);
  run.energy = {};
  for (const Joules energy : energies)
    run.energy += std::min(energy, power.limit * length) / stages;
  std::map<std::string_view, Seconds> by_kind;
  for (GraphIndex id = last_to_end(spans); id != no_index; id = spans[id].waited_for) {
    by_kind[step.contents[id].name(work)] += spans[id].end - spans[id].start;
    time.stages[step.graph.nodes[id].rank].critical += spans[id].end - spans[id].start;
  }
  time.critical_path.insert(by_kind.begin(), by_kind.end());
  return time;
}

// Extrapolation can make a part negative. Clamps the parts at 0, and scales them to sum to `total`.
template <class Parts, class TimeOf>
void rescale_to(Parts& parts, Seconds total, TimeOf time_of) {
  Seconds sum;
  for (auto& part : parts) sum += time_of(part) = std::max(time_of(part), Seconds(0));
  for (auto& part : parts) time_of(part) *= total / sum;
}

// Extrapolates linearly: longer + rounds x (longer - shorter).
StepTime extend(const StepTime& shorter, StepTime longer, double rounds) {
  RunTime growth = longer.run;
  growth.add(shorter.run, -1);
  longer.run.add(growth, rounds);
  for (auto& [kind, time] : longer.critical_path) time *= 1 + rounds;
  for (const auto& [kind, time] : shorter.critical_path)
    longer.critical_path[kind] += time * -rounds;
  for (std::size_t stage = 0; stage < longer.stages.size(); ++stage) {
    StageTime& own = longer.stages[stage];
    own.busy += (own.busy - shorter.stages[stage].busy) * rounds;
    own.critical += (own.critical - shorter.stages[stage].critical) * rounds;
  }
  RunTime& run = longer.run;
  run.bound = std::min(run.bound, run.time);
  rescale_to(run.parts, run.time, [](auto& entry) -> Seconds& { return entry.second.time; });
  rescale_to(longer.critical_path, run.time, [](auto& entry) -> Seconds& { return entry.second; });
  rescale_to(longer.stages, run.time, [](StageTime& stage) -> Seconds& { return stage.critical; });
  for (auto& [name, part] : run.parts)
    part.roofline = std::clamp(part.roofline, Seconds(0), part.time);
  return longer;
}

}  // namespace

StepTime time_step(const TrainingPlan& plan, const TrainingJob& job, const GraphTimer& timer,
                   bool extrapolates) {
  StepWork work(plan, job, timer);
  std::optional<Count> shown;
  const auto run = [&](Count micro_batches) {
    return simulate(step_graph(plan, job, micro_batches, timer, work), work, job.layout.pp,
                    timer.machine().device.power, shown);
  };
  const Count round = job.layout.pp;
  // Pairs take a round longer to reach their steady state.
  const Count skipped = job.micro_batches / round - (job.pipeline().pairs ? 4 : 3);
  if (!extrapolates || skipped <= 0) return run(job.micro_batches);
  StepTime longer = run(job.micro_batches - skipped * round);
  return extend(run(job.micro_batches - (skipped + 1) * round), std::move(longer),
                as_double(skipped));
}

}  // namespace rooftile
