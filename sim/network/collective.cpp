#include "sim/network/collective.h"

#include <algorithm>

#include "sim/network/exchange.h"
#include "sim/network/plan.h"
#include "sim/network/transfers.h"

namespace rooftile {
namespace {

// A ring's steps repeat once a chunk has been on every lane. Longer rings are extrapolated.
constexpr Count simulated_periods = 16;
// The events of a period grow with the square of this; larger domains take the closed form.
constexpr Count largest_simulated_node = 72;

std::string_view limit_of(const LinkLoad& load, const Group& group, Seconds time) {
  if (2 * load.busiest() < time) return "link latency";
  if (load.network > load.local) return "network";
  return group.staged ? "host link" : "scale-up links";
}

CollectiveTime time_of(const Plan& plan, const TransferTime& transfers) {
  const Seconds time = plan.fixed + transfers.time;
  const LinkLoad load = load_of(plan.schedule, plan.group);
  return {time,       plan.schedule.sent(), limit_of(load, plan.group, time),
          load.local, load.network,         transfers.events};
}

TransferTime simulate(Schedule schedule, const Group& group) {
  const Count steps = schedule.steps;
  const Count period = group.nodes > 1 ? group.per_node : 1;
  if (steps <= 2 * simulated_periods * period)
    return run_transfers(schedule, group, Ranks::one_per_class);
  const Seconds least = load_of(schedule, group).busiest();
  const Count stretch = simulated_periods / 2 * period;
  schedule.steps = stretch + steps % period;
  const TransferTime shorter = run_transfers(schedule, group, Ranks::one_per_class);
  schedule.steps += stretch;
  const TransferTime longer = run_transfers(schedule, group, Ranks::one_per_class);
  const Seconds rest = (longer.time - shorter.time) * ratio(steps - schedule.steps, stretch);
  return {std::max(least, longer.time + rest), shorter.events + longer.events};
}

// What any algorithm must send from each GPU, inside its node and out of it.
std::pair<Bytes, Bytes> least_bytes(const Collective& collective, const Group& group,
                                    const ScaleUp& up) {
  using enum CollectiveKind;
  const Bytes bytes = collective.bytes;
  const Count local = group.per_node;
  if (collective.kind == send_recv) {
    return group.nodes > 1 ? std::pair(Bytes(0), bytes)
                           : std::pair(bytes * group.local_links(), Bytes(0));
  }
  if (collective.kind == all_to_all) {
    return {bytes * ratio(local - 1, group.gpus), bytes * ratio(group.gpus - local, group.gpus)};
  }
  const double laps = collective.kind == all_reduce ? 2 : 1;
  Bytes inside = bytes * laps * ratio(local - 1, local);
  if (group.nodes > 1) inside *= ratio(group.gpus - 1, group.gpus);
  if (group.switched && !group.staged && up.reduction_efficiency > 0)
    inside = std::min(inside, bytes * (1 + 1.0 / local));
  return {inside, bytes * laps * ratio(group.nodes - 1, group.nodes) / local};
}

}  // namespace

CollectiveTime collective_bound(const Collective& collective, const Machine& machine) {
  if (collective.kind == CollectiveKind::host_copy) {
    return {collective.bytes / machine.system.host.link_bandwidth, collective.bytes, "host link"};
  }
  if (collective.gpus == 1) return {.limit = "scale-up links"};
  if (collective.routed) return exchange_bound(collective, machine);
  const Group group = ideal_group(collective, machine);
  const auto [inside, outside] = least_bytes(collective, group, machine.system.scale_up);
  const LinkLoad load{inside / group.local_links() / group.local.bandwidth,
                      outside / group.network.bandwidth};
  return {load.busiest(), inside + outside, limit_of(load, group, load.busiest()), load.local,
          load.network};
}

CollectiveTime estimate_collective(const Collective& collective, const Machine& machine) {
  if (collective.gpus == 1) return collective_bound(collective, machine);
  if (collective.routed) return plan_exchange(collective, machine, estimate_collective).taken;
  const Plan plan = plan_collective(collective, machine);
  return time_of(plan, {plan.transfers});
}

CollectiveTime simulate_collective(const Collective& collective, const Machine& machine) {
  if (collective.gpus == 1) return collective_bound(collective, machine);
  if (collective.routed) return plan_exchange(collective, machine, simulate_collective).taken;
  const Plan plan = plan_collective(collective, machine);
  if (plan.group.per_node > largest_simulated_node) return time_of(plan, {plan.transfers});
  return time_of(plan, simulate(plan.schedule, plan.group));
}

}  // namespace rooftile
