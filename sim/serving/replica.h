#pragma once

#include <functional>
#include <limits>
#include <queue>

#include "sim/serving/pass_timer.h"
#include "sim/serving/prefix_cache.h"
#include "workloads/serving/requests.h"

namespace rooftile {

inline constexpr Seconds never{std::numeric_limits<double>::infinity()};

enum class Fate : std::uint8_t { pending, completed, beyond_context, beyond_cache };

struct Outcome {
  Seconds sent;
  Seconds started;  // its first pass
  Seconds first_token;
  Seconds finished;
  std::int32_t replica = 0;
  std::int32_t cached_tokens = 0;
  std::int32_t preemptions = 0;
  Fate fate = Fate::pending;
};

// What a replica has room for.
struct Capacity {
  CacheShape cache;
  Bytes budget;  // for the KV cache of one attention-DP rank
  Count sequences = 1;
  Count context = 0;  // 0 for any

  // The most tokens, prompt and answer together, of a request that is not rejected.
  [[nodiscard]] Count max_request_tokens() const;
};

// The measurement window. Only passes that start in it count in the timer's total and in the KV
// cache statistics.
struct Period {
  Seconds from;
  Seconds to = never;
};

enum class Duty { both, prefill, decode };

// One copy of the model with its scheduler. It runs pass by pass while there are prompts, and
// otherwise jumps to the next change of its batch.
class Replica {
 public:
  // `leaves` is told of each request that has had its last token here, or is rejected.
  Replica(const Deployment& deployment, const Capacity& capacity, Duty duty, PassTimer& timer,
          const RequestLoad& load, std::vector<Outcome>& outcomes,
          std::function<void(std::size_t, Seconds)> leaves, Period observed = {});

  // In order of `arrival`.
  void submit(std::size_t request, Seconds arrival);
  // Runs the passes that start before `limit`.
  void run_until(Seconds limit);
  // Runs the next pass, or several equal ones, if it starts before `limit`. Returns whether it did.
  bool step(Seconds limit = never);

  [[nodiscard]] Count waiting() const { return std::ssize(waiting_); }
  [[nodiscard]] Count running() const { return std::ssize(prefilling_) + std::ssize(decoding_); }
  // The integral of `running` over time.
  [[nodiscard]] Seconds running_seconds() const { return running_seconds_; }
  // The KV cache in use on one attention-DP rank: its peak, and its integral over time.
  [[nodiscard]] Bytes peak_cache() const { return peak_ / copies_; }
  [[nodiscard]] auto cache_seconds() const { return cache_seconds_ / copies_; }

 private:
  struct Sequence {
    std::size_t request = 0;
    Seconds ready;
    double generated = 0;  // tokens, as of the pass `since`
    Count since = 0;
    Count prefilled = 0;
    Bytes fixed;   // KV cache that does not depend on its length
    Bytes growth;  // KV cache per token
  };
  using Ending = std::pair<Count, Count>;  // a pass, and a key of decoding_

  [[nodiscard]] double length_of(const Sequence& sequence) const;
  [[nodiscard]] Count prompt_of(const Sequence& sequence) const;
  [[nodiscard]] bool has_room_for(const Sequence& sequence) const;
  bool admit(Count tokens_left, bool first);
  bool holds_prompts();
  Batch plan_prompts();
  void make_room();
  Count passes_until_change(Seconds limit);
  void advance(Batch batch, Count passes);
  void start_decoding(Sequence sequence);
  void stop_decoding(std::map<Count, Sequence>::iterator entry);
  void finish(const Sequence& sequence);

  const Serving& software_;
  Capacity capacity_;
  Duty duty_;
  PassTimer& timer_;
  const RequestLoad& load_;
  std::vector<Outcome>& outcomes_;
  std::function<void(std::size_t, Seconds)> leaves_;
  Period observed_;
  double copies_;
  Count pass_tokens_;
  Count queries_;  // for each decoding sequence in a pass
  double yield_;   // the mean tokens that a sequence gains in a pass
  PrefixCache prefixes_;

  Seconds now_;
  Seconds planned_at_;  // requests that were ready by then can join the next pass
  Count pass_ = 0;      // counts the passes that decode
  Count last_prompts_ =
      0;  // pass_ after the latest pass with prompts, from which polls are counted
  Count admitted_ = 0;
  std::optional<Count> held_until_;  // the pass at which prompts that are held back start anyway
  std::deque<Sequence> waiting_;
  std::deque<Sequence> prefilling_;
  std::map<Count, Sequence> decoding_;  // the newest last
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  double contexts_ = 0;  // sums over decoding_
  Bytes growth_;
  Bytes used_;
  Bytes peak_;
  Seconds running_seconds_;
  decltype(Bytes() * Seconds()) cache_seconds_;
};

}  // namespace rooftile
