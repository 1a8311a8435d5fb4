#include "sim/network/exchange.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/core/error.h"
#include "sim/network/schedule.h"

namespace rooftile {
namespace {

Collective all_to_all_of(const Collective& op, double copies) {
  return {CollectiveKind::all_to_all, op.bytes * copies,  op.gpus,
          op.gpus_per_node,           op.groups_per_node, op.node_stride};
}

// One copy of a token goes to the GPU's counterpart in each node, while the GPUs of a node pass on
// what they have. So there is an all-to-all along each rail, and one in each node.
std::pair<Collective, Collective> relayed(const Collective& op, const RoutedTokens& routed,
                                          const Group& group) {
  Collective across = all_to_all_of(op, routed.places_reached(group.nodes));
  across.gpus = group.nodes;
  across.gpus_per_node = 1;
  across.groups_per_node = op.groups_per_node * group.per_node;
  Collective inside = all_to_all_of(op, routed.places_reached(op.gpus));
  inside.gpus = inside.gpus_per_node = group.per_node;
  return {across, inside};
}

// Two transfers that run at once, on links of different kinds.
CollectiveTime together(const CollectiveTime& a, const CollectiveTime& b) {
  return {std::max(a.time, b.time),        a.sent + b.sent,
          (a.time > b.time ? a : b).limit, a.scale_up_busy + b.scale_up_busy,
          a.network_busy + b.network_busy, a.events + b.events};
}

// The time for which an all-to-all occupies its links, with no latency.
CollectiveTime on_links(const Collective& all_to_all, const Machine& machine, double efficiency) {
  if (all_to_all.gpus == 1) return {};
  Group group = real_group(all_to_all, machine);
  group.local.bandwidth *= efficiency;
  const Schedule schedule = schedule_of(all_to_all, Algorithm::direct, group, all_to_all.bytes);
  const LinkLoad load = load_of(schedule, group);
  return {load.busiest(), schedule.sent(), load.network > load.local ? "network" : "scale-up links",
          load.local, load.network};
}

// A channel takes its tokens one after another: it waits for a slot in the receiver's buffer, and
// then copies. The copies that stay on the GPU take as long as the others.
Seconds on_sms(const Collective& op, const RoutedTokens& routed, const ExchangeKernels& kernels,
               Bytes copied, Seconds trip, const Device& device) {
  const bool dispatches = op.kind == CollectiveKind::dispatch;
  Count sms = kernels.sms > 0 ? std::min(kernels.sms, device.sm.count) : device.sm.count;
  if (dispatches && kernels.sm_for_each_expert) sms = std::min(sms, routed.experts);
  const Count channels = std::max<Count>(1, sms / kernels.channel_sms);
  return trip * (dispatches ? kernels.token_trips : kernels.combine_token_trips) *
             ceil_div(routed.tokens, channels) +
         copied / (kernels.sm_rate * device.clock * as_double(sms));
}

CollectiveTime time_of(const Collective& op, const RoutedTokens& routed,
                       const ExchangeKernels& kernels, const Group& group, const Machine& machine) {
  const double copies = kernels.copies == TokenCopies::expert ? as_double(routed.top_k)
                                                              : routed.places_reached(op.gpus);
  const auto [across, inside] = relayed(op, routed, group);
  CollectiveTime taken =
      kernels.copies == TokenCopies::node
          ? together(on_links(across, machine, 1), on_links(inside, machine, kernels.efficiency))
          : on_links(all_to_all_of(op, copies), machine, kernels.efficiency);
  const Seconds trip = group.local.latency;
  if (const Seconds copying = on_sms(op, routed, kernels, op.bytes * copies, trip, machine.device);
      copying > taken.time) {
    taken.time = copying;
    taken.limit = "copying SMs";
  }
  const double trips =
      kernels.trips + (op.kind == CollectiveKind::combine ? kernels.combine_trips : 0);
  const Seconds fixed = kernels.overhead + trip * trips + kernels.sync * (group.per_node - 1) +
                        group.network.latency * (group.nodes > 1 ? kernels.network_trips : 0);
  if (fixed > taken.time) taken.limit = "link latency";
  taken.time += fixed;
  return taken;
}

const RoutedTokens& tokens_of(const Collective& op) {
  if (!op.routed) throw std::logic_error("an exchange has no tokens");
  return *op.routed;
}

}  // namespace

Exchange plan_exchange(const Collective& op, const Machine& machine,
                       const CollectiveTimer& all_to_all) {
  const CollectiveKernels& library = machine.stack.kernels.collectives();
  const RoutedTokens& routed = tokens_of(op);
  const Group group = real_group(op, machine);
  std::optional<Exchange> best;
  if (library.exchanges_by_all_to_all) {
    const auto [across, inside] = relayed(op, routed, group);
    best = {"all_to_all", together(all_to_all(across, machine), all_to_all(inside, machine))};
  }
  for (const ExchangeKernels& kernels : library.exchanges) {
    // These kernels store to their peers' memory.
    if (group.staged || routed.tokens > kernels.max_tokens ||
        (group.nodes > 1 && !kernels.crosses_nodes))
      continue;
    const CollectiveTime taken = time_of(op, routed, kernels, group, machine);
    if (!best || taken.time < best->taken.time) best = {kernels.name, taken};
  }
  if (best) return *best;
  throw InputError(
      "--stack",
      fmt::format(
          "{} has no kernels that exchange {} tokens among {} GPUs of {}: each needs "
          "peer-to-peer access, and has its max_tokens and crosses_nodes; use another, such "
          "as nccl",
          machine.stack.name, routed.tokens, op.gpus, machine.system.name));
}

CollectiveTime exchange_bound(const Collective& op, const Machine& machine) {
  const auto [across, inside] = relayed(op, tokens_of(op), ideal_group(op, machine));
  // A token that is sent straight to another node's GPU uses no link of the sender's node.
  Collective own = inside;
  own.bytes *= ratio(inside.gpus, op.gpus);
  return together(collective_bound(across, machine), collective_bound(own, machine));
}

}  // namespace rooftile
