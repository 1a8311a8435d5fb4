#pragma once

#include "readers/compiled/lowering/block_order.h"
#include "readers/compiled/lowering/phases.h"
#include "sim/gpu/tile_program.h"

namespace rooftile::compiled {

// Turns the accesses of arrays into a tile program's buffers and memory instructions.
class Streams {
 public:
  Streams(const Kernel& kernel, const Trace& trace, const BlockOrder& order,
          gpu::TileProgram& program);

  // Accesses with the same key, in one phase, make one tile.
  using Key = std::tuple<std::size_t, Access::Kind, bool, unsigned long, Count>;
  [[nodiscard]] Key key_of(const Event& event) const;

  // Of L2, by the event in the mean step.
  [[nodiscard]] Bytes asked(const Event& event) const;

  // Each event counts with its weight, and the tile `scale` times. One that stays in L1 gives a
  // `shared` instruction. With `whole_steps`, every step has the whole tile, though the last few
  // iterations of the code prefetch nothing.
  gpu::Instruction instruction(const Events& events, double scale, bool whole_steps);

  // Bytes that go to L2 and back, and never further.
  gpu::TileAddress spill(Bytes bytes);

  // Works out what starts in the cache, once every instruction is there.
  void finish();

 private:
  struct Mean {
    Bytes asked;
    Bytes fresh;
    Bytes refetched;
    double steps = 0;
    std::vector<Word> addresses;  // of the first steps
  };

  struct Use {
    std::optional<std::size_t> array;
    bool writes = false;
    std::bitset<gpu::grid_rank> shared;
    bool in_loop = false;
    double fresh = 1;  // these two are shares of its tiles' bytes, as in Transfer
    double refetched = 0;
    Count instructions = 0;
  };

  [[nodiscard]] Pattern pattern_of(const Family& family) const;
  [[nodiscard]] double overlap(const Event& event, const gpu::Buffer& buffer) const;
  [[nodiscard]] double tiles_of(const Use& use) const;
  void spread_late_reuse(Use& use) const;
  gpu::TileAddress address_in(gpu::Buffer buffer, Use use);

  const Kernel& kernel_;
  const BlockOrder& order_;
  gpu::TileProgram& program_;
  std::map<EventKey, Mean> means_;
  std::vector<Use> uses_;  // of each buffer
  Count longest_loop_ = 1;
  Bytes of_block_;  // that the traced block asks of L2
};

}  // namespace rooftile::compiled
