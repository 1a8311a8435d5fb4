#pragma once

#include "readers/compiled/lowering/coalescing.h"
#include "readers/compiled/lowering/probe.h"

// What the warps of one block did, in order. Only the first iterations of each loop and the first
// few tiles are kept, and weights stand for the rest.
namespace rooftile::compiled {

enum class Section : std::uint8_t { prologue, loop, epilogue };

// An access of an array, by all the warps of an event.
struct Transfer {
  Family family;
  Access::Kind kind = Access::Kind::load;
  bool in_bulk = false;
  bool through_l1 = false;
  int width = 0;  // of a thread's access
  Count multicast = 1;
  Word address = 0;  // the lowest
  double lines = 0;  // passes through L1, or the boxes of a bulk copy
  Bytes asked;       // of L2
  Bytes refetched;   // of those, the ones that this block had there, but too long ago
  Bytes fresh;       // and the ones that are new to it
  std::vector<Word> sectors;
  Rows rows;  // of a bulk copy, which has no sectors
};

// The operands of a barrier, an mbarrier or a bulk copy's mbarrier.
struct Signal {
  Word address = 0;
  Word amount = 0;
  Word parity = 0;
  int lanes = 0;
};

// Names the same event in every step and every tile.
struct EventKey {
  std::size_t role = 0;
  Section section = Section::prologue;
  std::size_t statement = 0;
  int repeat = 0;  // of the statement within that step or section

  auto operator<=>(const EventKey&) const = default;
};

struct Event {
  EventKey key;
  Count tile = 0;
  Count step = 0;         // in the loop
  std::size_t order = 0;  // among the events of all roles
  int warps = 0;          // that issue it
  int active = 0;         // of those, the ones for which its guard holds
  double weight = 1;      // the times that it runs in a step or a tile, on average
  double stretch = 1;     // of that, what the iterations that are left out make up
  bool once = false;      // it runs before or after all the tiles of a persistent block
  bool opens_iteration = false;
  Bytes shared;  // the passes through shared memory or L1 that reach no further
  Bytes spilled;
  Bytes refilled;
  Flops flops;
  std::optional<Transfer> transfer;
  std::optional<Signal> signal;
};

struct Trace {
  std::vector<std::vector<Event>> roles;
  std::vector<Count> model_steps;  // the step of each role that stands for all
  Bytes tensor_memory;
  std::vector<std::string> warnings;

  // Whether the event becomes part of the tile program.
  [[nodiscard]] bool is_model(const Event& event) const {
    return event.key.section == Section::loop
               ? event.step == model_steps[event.key.role] && event.tile == 0
               : event.tile == 0;
  }
};

// What a block may keep in each cache, beside the others that run with it.
struct CacheRoom {
  Bytes l1;
  Bytes l2;
};

Trace trace_block(Kernel& kernel, const Roles& roles, CacheRoom room);

}  // namespace rooftile::compiled
