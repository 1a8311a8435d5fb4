#include "workloads/model/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/core/error.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

constexpr Count most_gpus = Count{1} << 20;

// The values on either side of `value`, from 1 to `most`, that are `valid`.
template <class Valid>
std::string nearest(Count value, Count most, Valid valid) {
  Count below = std::min(value, most);
  while (below > 1 && !valid(below)) --below;
  for (Count above = value + 1; above <= most; ++above) {
    if (valid(above)) return fmt::format("{} or {}", below, above);
  }
  return std::to_string(below);
}

// `others` is the product of the other degrees where tp followed from them, and otherwise 0.
void check_heads(const Model& model, Count tp, Count others) {
  if (can_shard(model, tp)) return;
  std::string rule = fmt::format("must divide the {} recurrent heads", model.recurrent.heads);
  for (const Layer& layer : model.layers) {
    if (const Count kv_heads = model.kv_heads_in(layer); kv_heads % tp != 0 && tp % kv_heads != 0)
      rule = fmt::format("must divide, or be a multiple of, the {} KV heads", kv_heads);
  }
  for (const Layer& layer : model.layers) {
    if (model.heads_in(layer) % tp != 0)
      rule = fmt::format("must divide the {} attention heads", model.heads_in(layer));
  }
  const Count scale = std::max<Count>(1, others);
  const std::string valid = nearest(tp * scale, model.heads * scale, [&](Count to) {
    return to % scale == 0 && can_shard(model, to / scale);
  });
  throw InputError("--tp", fmt::format("tp {}{} {} of {}; use {} {}", tp,
                                       others == 0 ? "" : ", which follows from gpus,", rule,
                                       model.name, others == 0 ? "tp" : "gpus", valid));
}

struct Degree {
  std::string_view name;
  std::optional<Count> given;
  Count& value;
};

// Gives the first degree that was left out what `gpus` leaves for it.
void share_gpus(const Model& model, std::optional<Count> gpus,
                const std::array<Degree, 4>& degrees) {
  const std::string rule =
      fmt::format("gpus = tp x pp x {} x {}", degrees[3].name, degrees[0].name);
  double all = 1;
  std::vector<std::string> factors;
  for (const Degree& degree : degrees) {
    all *= as_double(degree.value);
    if (degree.value > 1) factors.push_back(fmt::format("{} {}", degree.name, degree.value));
  }
  const std::string stated = factors.empty() ? "1" : fmt::format("{}", fmt::join(factors, " x "));
  if (all > most_gpus) {
    throw InputError(fmt::format("--{}", degrees[0].name),
                     fmt::format("{} comes to {}, and at most {} are modelled; lower one of {}",
                                 rule, all, most_gpus, stated));
  }
  const auto known = static_cast<Count>(all);
  if (gpus.value_or(known) == known) return;
  const auto* free =
      std::ranges::find_if(degrees, [](const Degree& degree) { return !degree.given; });
  // If pp and the split are both left out, a mismatch is more likely a mistake than a request for a
  // pipeline.
  if (free == &degrees[2] && !degrees[3].given) free = degrees.end();
  if (free != degrees.end() && *gpus % known == 0) {
    free->value = *gpus / known;
    return;
  }
  std::string choices =
      "gpus " + (free != degrees.end() ? nearest_multiples(*gpus, known) : std::to_string(known));
  for (const Degree& degree : degrees) {
    const Count others = known / degree.value;
    if (*gpus % others != 0 || (degree.value == 1 && free != degrees.end())) continue;
    const Count room = *gpus / others;
    const auto is_valid = [&](Count to) {
      const Count tp = degree.name == "tp" ? to : free == &degrees[1] ? room / to : 1;
      return room % to == 0 && can_shard(model, tp) && (degree.name != "pp" || to <= model.depth());
    };
    if (free != degrees.end()) {
      choices += fmt::format(", or {} {}", degree.name, nearest(degree.value, room, is_valid));
    } else if (is_valid(room)) {
      choices += fmt::format(", or {} {}", degree.name, room);
    }
  }
  throw InputError(
      "--gpus", fmt::format("{}, but {} {} {}; use {}", rule, stated,
                            free != degrees.end() ? "does not divide" : "is not", *gpus, choices));
}

void check_experts(const Model& model, const Layout& layout, const LayoutRequest& request) {
  const bool serving = request.serving;
  if (layout.ep == 1) return;
  if (model.experts.count == 0) throw InputError("--ep", model.name + " has no experts; use ep 1");
  const Count ranks = layout.tp * (serving ? layout.token_ranks() : layout.cp * layout.copies);
  // A server fills its last GPUs with redundant experts.
  const Count whole = serving ? ranks : std::gcd(ranks, model.experts.count);
  if (whole % layout.ep == 0 && layout.ep <= model.experts.count + request.redundant_experts)
    return;
  throw InputError("--ep",
                   fmt::format("ep {} must divide the {} GPUs of a stage, which are {}, and {} the "
                               "{} experts of {}; use ep {}, or more GPUs in a stage",
                               layout.ep, ranks, serving ? "tp x attention_dp" : "tp x cp x dp",
                               serving ? "not exceed" : "also", model.experts.count, model.name,
                               nearest(layout.ep, model.experts.count,
                                       [&](Count to) { return whole % to == 0; })));
}

}  // namespace

Collective Layout::over(Count size, Count stride, CollectiveKind kind, Bytes bytes) const {
  const Count per_node = std::clamp<Count>(gpus_per_node / stride, 1, size);
  return {kind,
          bytes,
          size,
          per_node,
          std::max<Count>(1, std::min(gpus_per_node, gpus()) / per_node),
          std::max<Count>(1, stride / gpus_per_node)};
}

Collective Layout::between(Count from, Count to, Count stage_gpus, Bytes bytes) const {
  const Count lowest = std::min(from, to) * stage_gpus;
  const Count highest = (std::max(from, to) + 1) * stage_gpus - 1;
  const bool near = lowest / gpus_per_node == highest / gpus_per_node;
  return {CollectiveKind::send_recv,
          bytes,
          2,
          near ? 2 : 1,
          std::min(stage_gpus, gpus_per_node),
          std::max<Count>(1, stage_gpus / gpus_per_node)};
}

Layout resolve_layout(const Model& model, const LayoutRequest& request) {
  Layout layout{.tp = request.tp.value_or(1),
                .copies = request.copies.value_or(1),
                .gpus_per_node = request.gpus_per_node,
                .pp = request.pp.value_or(1),
                .ep = request.ep};
  Count& split = request.serving ? layout.attention_dp : layout.cp;
  split = request.split.value_or(1);
  check_heads(model, layout.tp, 0);
  std::optional<Count> gpus = request.gpus;
  if (request.prompt_cp > 1) {
    layout.cp = request.prompt_cp;
    if (gpus && *gpus % layout.cp != 0) {
      throw InputError("--cp", fmt::format("cp {} does not divide the {} GPUs; use cp {}",
                                           layout.cp, *gpus, nearest_divisors(layout.cp, *gpus)));
    }
    if (gpus) *gpus /= layout.cp;
  }
  share_gpus(model, gpus,
             {{{request.serving ? "replicas" : "dp", request.copies, layout.copies},
               {"tp", request.tp, layout.tp},
               {"pp", request.pp, layout.pp},
               {request.serving ? "attention_dp" : "cp", request.split, split}}});
  check_heads(model, layout.tp, layout.gpus() / layout.tp);
  check_experts(model, layout, request);
  // Jobs leave a node's last GPUs idle rather than cut their busiest groups in two.
  Count unit = 1;
  for (const Count group : {layout.tp, layout.tp * layout.token_ranks(), layout.ep}) {
    if (std::lcm(unit, group) <= layout.gpus_per_node) unit = std::lcm(unit, group);
  }
  if (layout.gpus() > layout.gpus_per_node) layout.gpus_per_node -= layout.gpus_per_node % unit;
  return layout;
}

std::string nearest_divisors(Count value, Count whole) {
  return nearest(value, whole, [&](Count to) { return whole % to == 0; });
}

std::string nearest_multiples(Count value, Count step) {
  const Count above = round_up(value, step);
  return above > step ? fmt::format("{} or {}", above - step, above) : std::to_string(above);
}

}  // namespace rooftile
