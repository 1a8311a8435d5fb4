#include "sim/serving/replica_cache.h"

#include <algorithm>
#include <utility>

namespace rooftile {

Fate Capacity::fate_of(const Request& request) const {
  const Count tokens = request.tokens();
  if (context > 0 && tokens > context) return Fate::beyond_context;
  return request.input_tokens >= prefilled_tokens || cache.in_pages(tokens) > budget
             ? Fate::beyond_cache
             : Fate::pending;
}

Count Capacity::max_request_tokens() const {
  Count fitting = 0;
  for (Count beyond = 1 + 2 * longest_request; beyond - fitting > 1;) {
    const Count middle = (fitting + beyond) / 2;
    (fate_of({.input_tokens = middle - 1}) == Fate::pending ? fitting : beyond) = middle;
  }
  return fitting;
}

ReplicaCache::ReplicaCache(const Deployment& deployment, const Capacity& capacity,
                           const RequestLoad& load)
    : load_(load),
      reuses_prefixes_(deployment.software.prefix_caching),
      budget_(capacity.budget * deployment.layout.attention_dp),
      prefixes_(capacity.cache, load.block_tokens, deployment.layout.attention_dp, capacity.host) {}

PrefixCache::Blocks ReplicaCache::blocks_of(const Request& request) const {
  return reuses_prefixes_ ? load_.blocks_of(request) : PrefixCache::Blocks();
}

Count ReplicaCache::whole_blocks(const Request& request) const {
  return std::min(std::ssize(blocks_of(request)), request.input_tokens / load_.block_tokens);
}

PrefixCache::Match ReplicaCache::find(const Request& request) const {
  return prefixes_.find(blocks_of(request));
}

bool ReplicaCache::fits(const Sequence& sequence, Bytes more) const {
  const Bytes lacking = sequence.fixed + sequence.growth * length_of(sequence) + more - spare();
  if (lacking <= Bytes(0)) return true;
  const Request& request = load_.requests[sequence.request];
  return lacking <= prefixes_.held_block() * std::min(find(request).shared, whole_blocks(request));
}

void ReplicaCache::hold_up_to(Sequence& sequence, Count blocks) {
  const Count more = blocks - sequence.held_blocks;
  prefixes_.hold(blocks_of(load_.requests[sequence.request]).subspan(sequence.held_blocks, more));
  sequence.held_blocks = blocks;
  own_ -= prefixes_.held_block() * more;
}

void ReplicaCache::add(Sequence& sequence, const PrefixCache::Match& match) {
  ++sequences_;
  const Request& request = load_.requests[sequence.request];
  sequence.known_blocks = std::min(match.known, whole_blocks(request));
  hold_up_to(sequence, std::min(match.usable, sequence.known_blocks));
  grow(sequence.fixed + sequence.growth * length_of(sequence));
}

void ReplicaCache::share(Sequence& sequence) {
  const Request& request = load_.requests[sequence.request];
  const PrefixCache::Blocks blocks = blocks_of(request);
  const Count whole = whole_blocks(request);
  hold_up_to(sequence, whole);
  prefixes_.keep(blocks.subspan(whole));
  // A state is saved where this prompt left the known ones, since others are likely to leave there.
  for (const Count end : {sequence.known_blocks, whole}) {
    if (end > 0) prefixes_.save_state(blocks[end - 1]);
  }
}

void ReplicaCache::grow(Bytes bytes) {
  own_ += bytes;
  prefixes_.shrink_to(spare());
}

void ReplicaCache::remove(Sequence& sequence, bool is_answered) {
  const Request& request = load_.requests[sequence.request];
  if (reuses_prefixes_ && is_answered && request.answer_blocks > 0) {
    const auto answer = std::span(load_.block_ids)
                            .subspan(request.first_block + request.blocks, request.answer_blocks);
    prefixes_.keep(answer);
    prefixes_.save_state(answer.back());
  }
  prefixes_.release(blocks_of(request).first(sequence.held_blocks));
  own_ -= sequence.fixed + sequence.growth * length_of(sequence) -
          prefixes_.held_block() * std::exchange(sequence.held_blocks, 0);
  // Rounding must not add up over millions of requests.
  if (--sequences_ == 0) own_ = {};
  prefixes_.shrink_to(spare());
}

}  // namespace rooftile
