#pragma once

#include <list>
#include <span>
#include <unordered_map>

#include "workloads/serving/inference_memory.h"

namespace rooftile {

// The blocks of prompts in one replica's KV cache. A block that running requests hold is stored
// once for each copy of attention that uses it. The others are idle, and stay until their room is
// needed: the least recently used go to host memory, and from there they are dropped.
//
// A recurrent state cannot be cut back, so such a model resumes only after a block whose state was
// saved. Saved states are idle entries too.
class PrefixCache {
 public:
  using Blocks = std::span<const Count>;

  struct Match {
    Count known = 0;   // the leading blocks that are there
    Count usable = 0;  // of those, the ones that need not be computed again
    Count shared = 0;  // of those, the ones that take no further room
    Count on_host = 0;
    Bytes loaded;  // from the host
  };

  PrefixCache(const CacheShape& cache, Count block_tokens, Count copies, Bytes host);

  [[nodiscard]] Match find(Blocks blocks) const;
  void hold(Blocks blocks);
  void release(Blocks blocks);
  // Adds idle blocks, or makes them the newest.
  void keep(Blocks blocks);
  void save_state(Count block);
  // Evicts until the idle entries take no more than `room`.
  void shrink_to(Bytes room);

  // A held block leaves a sliding window's tokens to each sequence.
  [[nodiscard]] Bytes held_block() const { return held_block_; }
  [[nodiscard]] Bytes held() const { return held_block_ * held_copies_; }

 private:
  // A block's id, and in the lowest bit whether this is its state.
  using Key = std::uint64_t;
  struct Tier {
    std::list<Key> by_age;  // the newest first
    Bytes used;
  };
  struct Entry {
    Count users = 0;
    Tier* tier = nullptr;  // while it is idle
    std::list<Key>::iterator place;
  };

  [[nodiscard]] Bytes size_of(Key key) const { return key % 2 == 1 ? state_ : idle_block_; }
  void enter(Tier& tier, Key key, Entry& entry);
  void leave(Key key, Entry& entry);

  Bytes held_block_;
  Bytes idle_block_;
  Bytes state_;
  Count copies_;
  Bytes host_capacity_;
  Count held_copies_ = 0;
  Tier device_;
  Tier host_;
  std::unordered_map<Key, Entry> entries_;
};

}  // namespace rooftile
