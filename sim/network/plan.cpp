#include "sim/network/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/core/error.h"

namespace rooftile {
namespace {

struct Method {
  Algorithm algorithm;
  ProtocolKind protocol;
};

constexpr std::array<Method, 14> methods = {{{Algorithm::ring, ProtocolKind::simple},
                                             {Algorithm::ring, ProtocolKind::ll128},
                                             {Algorithm::ring, ProtocolKind::ll},
                                             {Algorithm::tree, ProtocolKind::simple},
                                             {Algorithm::tree, ProtocolKind::ll128},
                                             {Algorithm::tree, ProtocolKind::ll},
                                             {Algorithm::hierarchical, ProtocolKind::simple},
                                             {Algorithm::hierarchical, ProtocolKind::ll128},
                                             {Algorithm::hierarchical, ProtocolKind::ll},
                                             {Algorithm::in_switch, ProtocolKind::in_switch},
                                             {Algorithm::one_shot, ProtocolKind::one_shot},
                                             {Algorithm::two_shot, ProtocolKind::two_shot},
                                             {Algorithm::direct, ProtocolKind::send},
                                             {Algorithm::direct, ProtocolKind::small_send}}};

bool is_shot(Algorithm algorithm) {
  return algorithm == Algorithm::one_shot || algorithm == Algorithm::two_shot;
}

// Whether the method's kernels load from or store to a peer's memory directly.
bool needs_peer_to_peer(const Method& method) {
  return is_shot(method.algorithm) || method.algorithm == Algorithm::in_switch ||
         method.protocol == ProtocolKind::ll128;
}

// The time of a pipelined chain: the first chunk's trip over all legs, and then the remaining
// chunks at the rate of the slowest leg.
Seconds chain_time(const Schedule& schedule, const Group& group) {
  Seconds trip;
  Seconds slowest;
  for (std::size_t index = 0; index < schedule.lanes.size(); index += schedule.starting) {
    const Lane& lane = schedule.lanes[index];
    const Link& link = lane.leaves_node() ? group.network : group.local;
    const Seconds whole =
        lane.bytes * (lane.leaves_node() ? group.local_links() : 1) / link.bandwidth;
    trip += link.latency * lane.hops + whole / schedule.chunks;
    slowest = std::max(slowest, whole);
  }
  return trip + slowest * ratio(schedule.chunks - 1, schedule.chunks);
}

// The larger of the bandwidth bound, where one link is busy throughout, and the latency bound,
// which is the first chunk's trip with the other chunks pipelined behind it.
Seconds closed_form(const Schedule& schedule, const Group& group) {
  const LinkLoad load = load_of(schedule, group);
  const Seconds streaming =
      std::max(load.local > Seconds(0) ? load.local + group.local.latency : Seconds(0),
               group.nodes > 1 ? load.network + group.network.latency : Seconds(0));
  if (schedule.is_chain() || schedule.lanes[0].hops > 1)
    return std::max(streaming, chain_time(schedule, group));
  if (schedule.steps == 1) return streaming;
  const Bytes chunk = schedule.lanes[0].bytes / schedule.chunks;
  const Count crossings = group.nodes > 1 ? ceil_div(schedule.steps, group.per_node) : 0;
  const Seconds trip =
      crossings * (group.network.latency + chunk / group.network.bandwidth) +
      (schedule.steps - crossings) * (group.local.latency + chunk / group.local.bandwidth);
  const Seconds followers =
      load.busiest() / schedule.steps * ratio(schedule.chunks - 1, schedule.chunks);
  return std::max(streaming, trip + followers);
}

bool library_picks(const Method& method, const Collective& collective, const Machine& machine) {
  const CollectiveKernels& library = machine.stack.kernels.collectives();
  const Protocol& protocol = library.protocol(method.protocol);
  const Bytes message =
      collective.bytes / (collective.kind == CollectiveKind::all_to_all ? collective.gpus : 1);
  // PCIe does not keep LL128's stores whole, and servers leave it to NCCL beyond a pair of GPUs.
  const bool unfit_for_pcie =
      method.protocol == ProtocolKind::ll128 || (is_shot(method.algorithm) && collective.gpus > 2);
  if (!collective.protocol &&
      (message > protocol.max_bytes || collective.gpus > protocol.max_gpus ||
       (unfit_for_pcie && machine.system.scale_up.topology == Topology::tree)))
    return false;
  switch (method.algorithm) {
    case Algorithm::tree:
      return library.tree;
    case Algorithm::in_switch:
      return library.in_switch;
    case Algorithm::hierarchical:
      return library.hierarchical;
    default:
      return true;
  }
}

bool is_available(const Method& method, const Collective& collective, const Group& group,
                  const Machine& machine) {
  const CollectiveKernels& library = machine.stack.kernels.collectives();
  if (library.protocol(method.protocol).efficiency == 0 ||
      !can_run(method.algorithm, collective.kind, group) ||
      collective.protocol.value_or(method.protocol) != method.protocol ||
      (group.staged && needs_peer_to_peer(method)) ||
      (method.algorithm == Algorithm::in_switch &&
       machine.system.scale_up.reduction_efficiency == 0)) {
    return false;
  }
  if (!collective.algorithm) return library_picks(method, collective, machine);
  return *collective.algorithm == method.algorithm &&
         (method.algorithm != Algorithm::direct || library_picks(method, collective, machine));
}

double channels_for(Bytes buffer, const CollectiveKernels& library) {
  return std::clamp(buffer / library.channel_bytes, 1.0, as_double(library.channels));
}

// The most that a GPU's share of the plan's channels can put on the network.
BytesPerSecond network_limit(const Collective& collective, const CollectiveKernels& library,
                             const Plan& plan) {
  const Group& group = plan.group;
  const Seconds round_trip = 2 * group.network.latency;
  if (plan.algorithm == Algorithm::direct) {
    const bool to_all = collective.kind == CollectiveKind::all_to_all && group.nodes > 1;
    return library.peer_window * (to_all ? group.gpus - group.per_node : 1) / round_trip;
  }
  // A channel leaves the node through one NIC, so a rack has more NICs than the channels can use.
  // With LL, it gets an eighth of its buffer through in a round trip, half of it flags.
  BytesPerSecond each = group.network.bandwidth;
  if (plan.protocol == ProtocolKind::ll) each = std::min(each, library.chunk / 16 / round_trip);
  return each * channels_for(collective.bytes, library) / group.per_node;
}

void use_network(const Collective& collective, const CollectiveKernels& library, Plan& plan) {
  const Protocol& protocol = library.protocol(plan.protocol);
  Group& group = plan.group;
  Link& network = group.network;
  if (plan.protocol != ProtocolKind::send) network.bandwidth *= protocol.efficiency;
  const BytesPerSecond most = network_limit(collective, library, plan);
  if (most < network.bandwidth) {
    group.spine.ports *= network.bandwidth / most;
    network.bandwidth = most;
  }
  network.latency *= protocol.network_trips;
}

// The time in which a pipeline of chunks fills: its first round passes the hops one after another.
// A buffer is cut into at least two rounds, and into more as it grows past `fill_bytes`.
Seconds filling_time(const Protocol& protocol, const Plan& plan, Bytes buffer) {
  const Group& group = plan.group;
  if (group.per_node == 1) return {};
  const auto each_hop = [&](Count gpus) {
    const Bytes round = protocol.fill_bytes * std::max<Count>(0, gpus);
    return buffer * (round / (2 * round + buffer)) / (group.local.bandwidth * group.local_links());
  };
  const Count hops = plan.schedule.hops();
  if (plan.algorithm != Algorithm::in_switch) return each_hop(group.per_node) * hops;
  // The switch's overhead was measured on boards of eight GPUs, and so holds their own two hops.
  constexpr Count board = 8;
  const Count inside = std::min<Count>(hops, 2);
  return each_hop(group.per_node - board) * inside + each_hop(group.per_node) * (hops - inside);
}

Plan plan_of(const Method& method, const Collective& collective, const Group& group,
             const Machine& machine) {
  const CollectiveKernels& library = machine.stack.kernels.collectives();
  const Protocol& protocol = library.protocol(method.protocol);
  const Algorithm algorithm = method.algorithm;
  Plan plan{algorithm, method.protocol, group,
            schedule_of(collective, algorithm, group, library.chunk)};
  Link& local = plan.group.local;
  local.bandwidth *= protocol.efficiency;
  if (algorithm == Algorithm::tree) local.bandwidth *= library.tree_efficiency;
  if (algorithm == Algorithm::in_switch)
    local.bandwidth *= machine.system.scale_up.reduction_efficiency;
  // A ring's buffers grow with its length and absorb a late rank. A tree's and a switch's do not,
  // so there the ranks' stalls add up.
  if (algorithm == Algorithm::tree || algorithm == Algorithm::in_switch)
    local.bandwidth = local.bandwidth / (1 + library.stall_share * as_double(group.gpus));
  use_network(collective, library, plan);

  Count syncs = plan.schedule.hops();
  if (is_shot(algorithm) || collective.kind == CollectiveKind::all_to_all)
    syncs *= group.per_node - 1;
  plan.fixed = protocol.overhead + protocol.sync * syncs;
  if (!is_shot(algorithm)) {
    const BytesPerSecond copying =
        library.channel_rate * machine.device.clock * channels_for(collective.bytes, library);
    local.bandwidth = std::min(local.bandwidth, copying / group.local_links());
    plan.fixed += library.overhead;
    // The links rest while a GPU copies a part between its buffer and the connection's.
    if (algorithm == Algorithm::ring) plan.fixed += collective.bytes / group.gpus / copying;
  }
  plan.fixed += filling_time(protocol, plan, collective.bytes);
  plan.transfers = closed_form(plan.schedule, plan.group);
  return plan;
}

InputError impossible(const Collective& collective, const Group& group, const Machine& machine) {
  std::vector<std::string_view> available;
  for (const Method& method : methods) {
    Collective other = collective;
    other.algorithm = method.algorithm;
    other.protocol.reset();
    if (is_available(method, other, group, machine)) available.push_back(name_of(method.algorithm));
  }
  available.erase(std::unique(available.begin(), available.end()), available.end());
  if (available.empty()) {
    return InputError(fmt::format(
        "{} has no protocol for this {}; give one under kernels.collectives an efficiency",
        machine.stack.name, name_of(collective.kind)));
  }
  return {collective.protocol ? "--protocol" : "--algorithm",
          fmt::format("cannot carry this {} with {} on {}; leave it out, or use the algorithm {}",
                      name_of(collective.kind), machine.stack.name, machine.system.name,
                      fmt::join(available, " or "))};
}

}  // namespace

Plan plan_collective(const Collective& collective, const Machine& machine) {
  const Group group = real_group(collective, machine);
  std::optional<Plan> best;
  for (const Method& method : methods) {
    if (!is_available(method, collective, group, machine)) continue;
    Plan plan = plan_of(method, collective, group, machine);
    if (!best || plan.time() < best->time()) best = std::move(plan);
  }
  if (!best) throw impossible(collective, group, machine);
  return *std::move(best);
}

}  // namespace rooftile
