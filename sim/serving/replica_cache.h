#pragma once

#include "sim/serving/outcome.h"
#include "sim/serving/prefix_cache.h"
#include "workloads/serving/requests.h"

namespace rooftile {

// What a replica has room for.
struct Capacity {
  CacheShape cache;
  Bytes budget;  // for the KV cache of one attention-DP rank
  Count sequences = 1;
  Count context = 0;  // 0 for any
  // The most tokens that the prefill pool takes: a prompt, and the first of its answer.
  Count prefilled_tokens = 2 * longest_request;
  // For each GPU: host memory for evicted blocks, and the link over which they come back.
  Bytes host;
  BytesPerSecond host_link;

  // `pending` unless the request is rejected.
  [[nodiscard]] Fate fate_of(const Request& request) const;
  // No request of up to so many tokens, prompt and answer together, is.
  [[nodiscard]] Count max_request_tokens() const;
};

// A request in a replica.
struct Sequence {
  std::size_t request = 0;
  Seconds ready;
  double generated = 0;  // tokens, as of the pass `since`
  Count since = 0;
  Count prefilled = 0;
  Bytes fixed;   // KV cache that does not depend on its length
  Bytes growth;  // KV cache per token
  Count held_blocks = 0;
  Count known_blocks = 0;  // that the prefix cache had when it started
};

// The use of one replica's KV cache, over all its copies of attention. A sequence has pages of its
// own, but for the blocks that it holds in the prefix cache.
class ReplicaCache {
 public:
  ReplicaCache(const Deployment& deployment, const Capacity& capacity, const RequestLoad& load);

  [[nodiscard]] double length_of(const Sequence& sequence) const {
    return as_double(load_.requests[sequence.request].input_tokens) + sequence.generated;
  }
  [[nodiscard]] Bytes used() const { return own_ + prefixes_.held(); }
  [[nodiscard]] Bytes spare() const { return budget_ - used(); }
  [[nodiscard]] PrefixCache::Match find(const Request& request) const;
  // Whether the sequence fits with `more` to spare.
  [[nodiscard]] bool fits(const Sequence& sequence, Bytes more) const;

  // Takes room for the whole prompt, and holds what `match` found of it.
  void add(Sequence& sequence, const PrefixCache::Match& match);
  // Offers a prompt that has been computed to other requests.
  void share(Sequence& sequence);
  void grow(Bytes bytes);
  // Its blocks stay until they are evicted, with those of its answer if that is complete.
  void remove(Sequence& sequence, bool is_answered);

 private:
  [[nodiscard]] PrefixCache::Blocks blocks_of(const Request& request) const;
  // The last block of a prompt may be a partial one, which is not shared.
  [[nodiscard]] Count whole_blocks(const Request& request) const;
  void hold_up_to(Sequence& sequence, Count blocks);

  const RequestLoad& load_;
  bool reuses_prefixes_;
  Bytes budget_;
  Bytes own_;
  Count sequences_ = 0;
  PrefixCache prefixes_;
};

}  // namespace rooftile
