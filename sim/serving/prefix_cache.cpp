#include "sim/serving/prefix_cache.h"

#include <algorithm>

namespace rooftile {
namespace {

std::uint64_t key_of(Count block) { return static_cast<std::uint64_t>(block) << 1; }
std::uint64_t state_key_of(Count block) { return key_of(block) + 1; }

}  // namespace

PrefixCache::PrefixCache(const CacheShape& cache, Count block_tokens, Count copies, Bytes host)
    : held_block_(cache.per_token * block_tokens),
      idle_block_(cache.exactly(block_tokens) - cache.state),
      state_(cache.state),
      copies_(copies),
      host_capacity_(host * copies) {}

PrefixCache::Match PrefixCache::find(Blocks blocks) const {
  Match match;
  Match walked;
  for (const Count block : blocks) {
    const auto found = entries_.find(key_of(block));
    if (found == entries_.end()) break;
    ++walked.usable;
    if (found->second.users >= copies_) ++walked.shared;
    if (found->second.tier == &host_) {
      ++walked.on_host;
      walked.loaded += idle_block_;
    }
    if (state_ == Bytes(0)) {
      match = walked;
    } else if (const auto state = entries_.find(state_key_of(block)); state != entries_.end()) {
      match = walked;
      if (state->second.tier == &host_) match.loaded += state_;
    }
  }
  match.known = walked.usable;
  return match;
}

void PrefixCache::enter(Tier& tier, Key key, Entry& entry) {
  if (entry.tier == nullptr) {
    entry.place = tier.by_age.insert(tier.by_age.begin(), key);
  } else {
    entry.tier->used -= size_of(key);
    tier.by_age.splice(tier.by_age.begin(), entry.tier->by_age, entry.place);
  }
  entry.tier = &tier;
  tier.used += size_of(key);
}

void PrefixCache::leave(Key key, Entry& entry) {
  if (entry.tier == nullptr) return;
  entry.tier->used -= size_of(key);
  entry.tier->by_age.erase(entry.place);
  entry.tier = nullptr;
}

void PrefixCache::hold(Blocks blocks) {
  for (const Count block : blocks) {
    Entry& entry = entries_[key_of(block)];
    leave(key_of(block), entry);
    if (entry.users++ < copies_) ++held_copies_;
  }
}

// Both go from the last block back, since a block is of no use without those before it.
void PrefixCache::release(Blocks blocks) {
  for (std::size_t index = blocks.size(); index-- > 0;) {
    const Key key = key_of(blocks[index]);
    Entry& entry = entries_.at(key);
    if (--entry.users < copies_) --held_copies_;
    if (entry.users == 0) enter(device_, key, entry);
  }
}

void PrefixCache::keep(Blocks blocks) {
  for (std::size_t index = blocks.size(); index-- > 0;) {
    const Key key = key_of(blocks[index]);
    if (Entry& entry = entries_[key]; entry.users == 0) enter(device_, key, entry);
  }
}

void PrefixCache::save_state(Count block) {
  if (state_ > Bytes(0)) enter(device_, state_key_of(block), entries_[state_key_of(block)]);
}

void PrefixCache::shrink_to(Bytes room) {
  while (device_.used > room && !device_.by_age.empty())
    enter(host_, device_.by_age.back(), entries_.at(device_.by_age.back()));
  while (!host_.by_age.empty() && (host_.used > host_capacity_ || host_capacity_ == Bytes(0))) {
    const Key key = host_.by_age.back();
    const auto entry = entries_.find(key);
    leave(key, entry->second);
    entries_.erase(entry);
  }
}

}  // namespace rooftile
