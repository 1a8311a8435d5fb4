#pragma once

#include <optional>
#include <vector>

#include "sim/gpu/dram.h"
#include "sim/gpu/tile_program.h"
#include "sim/gpu/tile_tags.h"
#include "sim/gpu/traffic.h"

namespace rooftile::gpu {

struct Request {
  std::size_t die = 0;
  std::size_t part = 0;     // of L2, that the SM is attached to
  std::uint64_t block = 0;  // tells the launch's blocks apart
  int buffer = 0;
  Count tile = 0;
  Bytes bytes;
  Bytes own_bytes;  // this block's part of a multicast
  // In a shortened loop, the steps that this one stands for. It fills caches as they would.
  double weight = 1;
  double l2_cost = 1;  // as in TileProgram
};

struct Reply {
  Cycles arrival;  // of the last byte, if the SM's port keeps up
  Cycles latency;  // of a lone line, from the level that answered
};

// Everything beyond the SMs' ports: L2, the cache behind it if there is one, and DRAM. Requests
// must come in order of time.
class MemorySystem {
 public:
  // `stray_shares` are those of drift.h.
  MemorySystem(const Device& device, Hertz clock, const std::vector<Buffer>& buffers,
               const std::vector<double>& stray_shares, Bytes write_buffer);

  Reply read(Cycles now, const Request& request, Traffic& traffic);
  // When the write is acknowledged.
  Cycles write(Cycles now, const Request& request, Traffic& traffic);
  [[nodiscard]] Cycles drained() const { return dram_.drained(); }

 private:
  struct Level {
    Level(const Cache& cache, Hertz clock);

    TileTags tags;
    StripedQueues slices;
    Cycles latency;
  };

  struct BufferState {
    double share = 0;  // that was in the last-level cache at the start
    Bytes untouched;   // of that
    double run_cost = 0;
    Cycles dram_latency;
    Cycles queue_latency;
    double stray_share = 0;
    double stray_cost = 1;
    double rows = 1;             // of a tile
    CyclesPerByte crowded_cost;  // in the few slices that it lies in; 0 if it lies in all
    Cycles slices_free;
  };

  [[nodiscard]] bool strays(const Request& request) const;
  Reply fill_l2(Cycles now, const Request& request, bool stray, Traffic& traffic);
  Reply fill_from_dram(Cycles now, const Request& request, bool stray, Traffic& traffic);
  Cycles cross(Cycles now, const Request& request, Bytes bytes, LevelBytes& traffic);
  Bytes absent_bytes(const Request& request);

  std::vector<Level> l2_;  // one, or one for each die
  std::optional<Level> l3_;
  Dram dram_;
  double far_share_;
  CyclesPerByte link_cost_;
  std::vector<Cycles> link_free_;  // into each part of L2
  std::vector<BufferState> buffers_;
};

}  // namespace rooftile::gpu
