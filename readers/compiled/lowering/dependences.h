#pragma once

#include "readers/compiled/lowering/trace.h"

// What waits for what: for loads through their registers, for asynchronous work through its queue,
// and for copies and other warps through barriers.
namespace rooftile::compiled {

struct Need {
  EventKey source;
  Count lag = 0;  // in steps if the source is in the loop, or else in tiles

  auto operator<=>(const Need&) const = default;
};

struct Dependences {
  // By the event that waits. Waits in the loop for what precedes it have the key `loop_entry`.
  std::map<EventKey, std::set<Need>> needs;
  // The loads that a role issues whole steps before it needs them, with that number of steps.
  std::map<EventKey, Count> prefetches;
};

constexpr EventKey loop_entry(std::size_t role) {
  return {role, Section::prologue, ~std::size_t{0}};
}

// A statement that only renames registers, and so waits for nothing.
bool is_free(const Statement& statement);
// The registers whose values it takes, and those that it writes.
std::vector<Register> registers_read(const Statement& statement);
std::vector<Register> registers_written(const Statement& statement);

Dependences find_dependences(const Listing& listing, const Trace& trace);

}  // namespace rooftile::compiled
