#pragma once

#include "readers/compiled/lowering/census.h"

// Which of a kernel's loops becomes the tile program's loop, and which warps its groups. A
// persistent block works on one tile after another, and each tile becomes a block of the program.
namespace rooftile::compiled {

// Warps that run the same code.
struct Role {
  Word warps = 0;
  std::size_t lead = 0;  // its busiest warp
  int main = no_loop;    // the loop with most of its work
  // The main loop stays a loop. A short one is written out instead.
  bool loops = false;
  Count per_step = 1;       // iterations
  int tile_loop = no_loop;  // over the tiles; the main one itself, if the compiler joined the two
  int tile_marker = -1;     // a basic block that runs once for each tile, but for a main header
  double tile_length = 0;   // in iterations, where only another role's marker shows the tiles
  std::vector<bool> rare;   // for each basic block: it is in the main loop, but seldom runs

  [[nodiscard]] double tiles(const Census& census) const;
  [[nodiscard]] double iterations(const Census& census) const {
    return main == no_loop ? 0 : census.iterations(main, lead);
  }
  [[nodiscard]] bool is_flattened() const { return main != no_loop && tile_loop == main; }
};

struct Roles {
  Count block = 0;                           // that is traced, as the busiest of a sample
  std::vector<Count> peers;                  // of that sample, which run as much
  std::optional<std::size_t> missed_access;  // a statement that only other blocks of it run
  std::vector<Role> all;
  std::size_t pacer = 0;  // the role whose loop counts the steps

  [[nodiscard]] const Role& pacing() const { return all[pacer]; }
  // So many warps, from the first, include each role's lead.
  [[nodiscard]] std::size_t leading_warps() const;
};

Roles find_roles(Kernel& kernel);

// The tile that each warp has come to.
class TileCounter {
 public:
  TileCounter(const Flow& flow, const Roles& roles, std::size_t warps);

  void enter(int block, Word warps);
  [[nodiscard]] Count tile(std::size_t warp) const { return tiles_[warp]; }

 private:
  const Flow& flow_;
  const Roles& roles_;
  std::vector<Count> tiles_;
  std::vector<double> iterations_;  // of the roles with a `tile_length`
  Word marked_ = 0;                 // the warps that have passed this tile's marker
};

}  // namespace rooftile::compiled
