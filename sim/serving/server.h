#pragma once

#include "sim/serving/router.h"

namespace rooftile {

// Replicas that only run prompts. Each keeps a prompt's cache until a decoding replica has room for
// it and has pulled it.
struct PrefillPool {
  const Deployment* deployment = nullptr;
  Capacity capacity;
  Count replicas = 1;
  PassTimer* timer = nullptr;
  // From one of its GPUs to one of the other pool's, while all send.
  Seconds link_latency;
  BytesPerSecond link_rate;
};

// Replicas behind a router.
struct Server {
  const Deployment& deployment;
  Capacity capacity;
  Count replicas = 1;  // besides the prefill pool's
  // Above 0, the load is a closed loop: each client sends its next request when its last one ends.
  Count clients = 0;
  RouterKind router = RouterKind::least_loaded;
  // Of `replicas`. Without a prefill pool, decoding replicas get their caches from nowhere, and
  // prefill replicas must be asked for answers of one token.
  Duty duty = Duty::both;
  std::optional<PrefillPool> prefill;
  Period observed;

  [[nodiscard]] Count prefill_replicas() const { return prefill ? prefill->replicas : 0; }
};

// For how long a cache of `bytes` on each receiving GPU occupies the links of one copy of attention
// at either end. The senders share the work, whatever their number.
struct TransferTimes {
  Seconds sending;
  Seconds receiving;
};
TransferTimes transfer_times(const Server& server, const PrefillPool& from, Bytes bytes);

struct ServerRun {
  std::vector<Outcome> outcomes;  // one for each request
  Seconds duration;
  Bytes peak_cache;
  Bytes mean_cache;
  Count replicas = 1;  // that were simulated
  Count prefill_replicas = 0;
  // How many of the whole server's requests each of the outcomes stands for.
  double weight = 1;
  TokenGaps gaps;
};

ServerRun run_server(const Server& server, const RequestLoad& load, PassTimer& timer);

}  // namespace rooftile
