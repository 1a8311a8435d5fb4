#pragma once

#include <cstdint>
#include <limits>

#include "base/core/units.h"

namespace rooftile {

inline constexpr Seconds never{std::numeric_limits<double>::infinity()};

enum class Fate : std::uint8_t { pending, completed, beyond_context, beyond_cache };

// What became of a request.
struct Outcome {
  Seconds sent;
  Seconds started;  // its first pass
  Seconds first_token;
  Seconds finished;
  Seconds handover;  // from its prompt's last pass in one pool until it decodes in the other
  std::int32_t replica = 0;
  // Of its prompt: the tokens that were found in the prefix cache, and those of them that were on
  // the host, or that running requests held.
  std::int32_t cached_tokens = 0;
  std::int32_t host_tokens = 0;
  std::int32_t shared_tokens = 0;
  std::int32_t preemptions = 0;
  Fate fate = Fate::pending;
};

// The measurement window. Only passes that start in it count in the timer's total and in the KV
// cache statistics.
struct Period {
  Seconds from;
  Seconds to = never;
};

}  // namespace rooftile
