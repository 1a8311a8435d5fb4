#pragma once

#include <cstdint>
#include <vector>

#include "base/core/units.h"

namespace rooftile::gpu {

using TileKey = std::uint64_t;

inline std::uint32_t hash_of(TileKey key) {
  key *= 0x9E3779B97F4A7C15U;
  return static_cast<std::uint32_t>(((key ^ (key >> 32)) * 0xD6E8FEB86659FD93U) >> 32);
}

// The tags of one cache, least recently used first out. A tile's lines enter and leave every
// slice together, so one tag stands for all of them.
class TileTags {
 public:
  struct Line {
    Cycles ready;               // when its fill arrives
    std::uint64_t holders = 0;  // a bit for each part of the cache that has all its lines
    bool dirty = false;
  };
  struct Lookup {
    Line& line;  // valid until the next call
    bool hit;
  };

  explicit TileTags(Bytes capacity) : capacity_(capacity), buckets_(1024), entries_(1) {}

  // Makes the tile the most recently used, allocating `bytes` for it if it is absent.
  Lookup touch(TileKey key, std::uint32_t hash, Bytes bytes) {
    for (Index at = buckets_[hash & (buckets_.size() - 1)]; at != none; at = entries_[at].chain) {
      if (entries_[at].key == key) {
        unlink(at);
        link_newest(at);
        return {entries_[at].line, true};
      }
    }
    return {allocate(key, hash, bytes), false};
  }

 private:
  using Index = std::uint32_t;
  // Entry 0 holds no tile. It ends every chain, and closes the ring of recency.
  static constexpr Index none = 0;

  struct Entry {
    TileKey key = 0;
    Bytes bytes;
    Line line;
    Index older = none;
    Index newer = none;
    Index chain = none;  // the next in its bucket, or in the free list
    std::uint32_t hash = 0;
  };

  void unlink(Index at) {
    const Entry& entry = entries_[at];
    entries_[entry.older].newer = entry.newer;
    entries_[entry.newer].older = entry.older;
  }
  void link_newest(Index at) {
    const Index newest = entries_[none].older;
    entries_[at].older = newest;
    entries_[at].newer = none;
    entries_[newest].newer = at;
    entries_[none].older = at;
  }
  Line& allocate(TileKey key, std::uint32_t hash, Bytes bytes);
  void evict_oldest();
  void add_to_bucket(Index at);

  Bytes capacity_;
  Bytes used_;
  std::vector<Index> buckets_;
  std::vector<Entry> entries_;
  Index free_ = none;
};

}  // namespace rooftile::gpu
