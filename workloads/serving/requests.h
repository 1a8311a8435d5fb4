#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/core/units.h"

// The requests that a server receives.
namespace rooftile {

inline constexpr Bytes largest_trace = 256 * mebibyte;
inline constexpr Count most_requests = Count{1} << 22;
inline constexpr Count longest_request = Count{1} << 24;

struct Request {
  Seconds arrival;
  Count input_tokens = 1;
  Count output_tokens = 1;
  // The prompt's prefix blocks, as a range of the load's `block_ids`. Equal ids mean equal tokens.
  std::uint32_t first_block = 0;
  std::uint32_t blocks = 0;
  std::uint32_t answer_blocks = 0;  // the ids after those, which its answer completes
  // Tokens that it finds in the cache in any case, where it stands for a request of another run.
  std::int32_t found_tokens = 0;
  // It is a conversation's next turn, which is sent `arrival` after the request before it has
  // ended.
  bool continues = false;

  [[nodiscard]] Count tokens() const { return input_tokens + output_tokens; }
};

struct RequestLoad {
  std::vector<Request> requests;  // in order of arrival, each followed by its further turns
  std::vector<Count> block_ids;
  Count block_tokens = 1;
  bool has_arrivals = false;
  Count failed = 0;  // rows of a trace that had no tokens, and are left out

  [[nodiscard]] std::span<const Count> blocks_of(const Request& request) const {
    return std::span(block_ids).subspan(request.first_block, request.blocks);
  }
};

struct Lengths {
  Count input_tokens = 1;
  Count output_tokens = 1;
  bool lognormal = false;
  double spread = 0;  // over the mean: half of a uniform range, or the standard deviation
  Count shared_prefix = 0;
  Count turns = 1;            // each of which adds `input_tokens` to the conversation so far
  Seconds think_time;         // the mean pause before a further turn
  bool prompts_only = false;  // every answer is its first token, whatever the spread

  // The mean pause for each request, of which a conversation's last has none after it.
  [[nodiscard]] Seconds pause() const { return think_time * ratio(turns - 1, turns); }
};

// The same seed gives the same requests on any machine. All arrive at time 0.
RequestLoad draw_requests(const Lengths& lengths, Count count, Count seed);
// Gaps are gamma-distributed, with `burstiness` as their deviation over their mean. A
// conversation's gap is as many times longer as it has turns.
void draw_arrivals(RequestLoad& load, double per_second, double burstiness, Count seed);

}  // namespace rooftile
