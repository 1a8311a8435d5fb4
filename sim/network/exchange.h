#pragma once

#include <functional>

#include "sim/network/collective.h"

// The dispatch of tokens to their experts' GPUs, and the combine that brings the results back.
namespace rooftile {

using CollectiveTimer = std::function<CollectiveTime(const Collective&, const Machine&)>;

struct Exchange {
  std::string_view kernels;  // as the stack's `exchanges` names them
  CollectiveTime taken;
};

// The fastest of the stack's ways. `all_to_all` times the collective library's transfers. Refuses
// an exchange that none of them can carry.
Exchange plan_exchange(const Collective& op, const Machine& machine,
                       const CollectiveTimer& all_to_all);

// One copy of each token for each node and GPU that needs it, at the links' raw rates.
CollectiveTime exchange_bound(const Collective& op, const Machine& machine);

}  // namespace rooftile
