#include "sim/operators/collective/collective.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

// In the orders of CollectiveKind and Algorithm.
constexpr std::array<std::string_view, 9> kinds = {"all_reduce", "all_gather", "reduce_scatter",
                                                   "all_to_all", "send_recv",  "broadcast",
                                                   "host_copy",  "dispatch",   "combine"};
constexpr std::array<std::string_view, 7> algorithms = {
    "ring", "tree", "in_switch", "hierarchical", "one_shot", "two_shot", "direct"};

// The caller knows the system, and so lays the group on its nodes.
Collective read_collective(CollectiveKind kind, const schema::Scenario& s) {
  Collective op{.kind = kind,
                .bytes = std::max(Bytes(1), Bytes(s.bytes())),
                .gpus = kind == CollectiveKind::host_copy ? 1 : s.gpus()};
  if (s.has_algorithm()) op.algorithm = choice_of<Algorithm>(s.algorithm());
  if (s.has_protocol()) op.protocol = choice_of<ProtocolKind>(s.protocol());
  return op;
}

Collective read_exchange(CollectiveKind kind, schema::Scenario& s) {
  default_to(s, "routing", "uniform");
  if (s.routing() != "uniform" && s.routing() != "balanced")
    throw InputError("--routing", "an exchange is timed for even loads; use uniform or balanced");
  const Count groups = std::max<Count>(1, s.expert_groups());
  const RoutedTokens routed{
      .tokens = s.tokens(),
      .hidden = s.hidden(),
      .dtype = precision_in(s).activation,
      .experts = s.experts(),
      .top_k = s.top_k(),
      .groups = groups,
      .groups_per_token = s.has_groups_per_token() ? s.groups_per_token() : groups,
      .spread = s.routing() == "balanced"};
  if (routed.top_k > routed.experts)
    throw InputError("--top-k", fmt::format("is more than the {} experts", routed.experts));
  if (routed.groups_per_token > groups)
    throw InputError("--groups-per-token", fmt::format("is more than the {} groups", groups));
  return {.kind = kind, .bytes = routed.bytes(), .gpus = s.gpus(), .routed = routed};
}

void write_exchange(const RoutedTokens& routed, schema::Scenario& fields) {
  fields.set_dtype(std::string(name_of(routed.dtype)));
  fields.set_tokens(routed.tokens);
  fields.set_hidden(routed.hidden);
  fields.set_experts(routed.experts);
  fields.set_top_k(routed.top_k);
  fields.set_routing(routed.spread ? "balanced" : "uniform");
  if (routed.groups == 1) return;
  fields.set_expert_groups(routed.groups);
  fields.set_groups_per_token(routed.groups_per_token);
}

}  // namespace

double RoutedTokens::places_reached(Count places) const {
  // The router first keeps some of the groups, which lie on neighbouring GPUs.
  const double kept = ratio(groups_per_token, groups);
  const double open =
      as_double(places) * (places >= groups ? kept : 1 - std::pow(1 - kept, ratio(groups, places)));
  if (open <= 1) return 1;
  return spread ? std::min(open, as_double(top_k)) : open * (1 - std::pow(1 - 1 / open, top_k));
}

std::string_view name_of(CollectiveKind kind) { return kinds.at(static_cast<std::size_t>(kind)); }
std::string_view name_of(Algorithm algorithm) {
  return algorithms.at(static_cast<std::size_t>(algorithm));
}

std::string_view name_of(ProtocolKind protocol) {
  constexpr std::array<std::string_view, 8> names = {"ll",         "ll128", "simple",   "in_switch",
                                                     "small_send", "send",  "one_shot", "two_shot"};
  return names[static_cast<std::size_t>(protocol)];
}

std::vector<Spelling<Collective>> Collective::spellings() {
  std::vector<Spelling<Collective>> all;
  for (const std::string_view name : kinds) {
    const auto own = static_cast<CollectiveKind>(all.size());
    if (own == CollectiveKind::dispatch || own == CollectiveKind::combine) {
      all.push_back(
          {{name, "exchange", "tokens hidden experts top_k",
            "gpus routing expert_groups groups_per_token", "gpus_per_node nics_per_node nic_gbps"},
           std::bind_front(read_exchange, own)});
      continue;
    }
    all.push_back({{name, "collective", "bytes", "gpus algorithm protocol",
                    "gpus_per_node nics_per_node nic_gbps"},
                   std::bind_front(read_collective, own)});
  }
  return all;
}

void Collective::write(schema::Scenario& fields) const {
  fields.set_op(std::string(name_of(kind)));
  if (routed) {
    write_exchange(*routed, fields);
  } else {
    fields.set_bytes(bytes.value());
  }
  if (gpus > 0) fields.set_gpus(gpus);
  if (algorithm) fields.set_algorithm(std::string(name_of(*algorithm)));
  if (protocol) fields.set_protocol(std::string(name_of(*protocol)));
}

Arithmetic Collective::arithmetic() const { return {}; }

Footprint Collective::footprint() const {
  const Bytes part = bytes / gpus;
  return {kind == CollectiveKind::all_gather ? part : bytes, Bytes(0),
          kind == CollectiveKind::reduce_scatter ? part : bytes};
}

}  // namespace rooftile
