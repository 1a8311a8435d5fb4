#pragma once

#include <functional>
#include <queue>

#include "sim/serving/answer_reserve.h"
#include "sim/serving/pass_timer.h"
#include "sim/serving/replica_cache.h"
#include "sim/serving/token_gaps.h"

namespace rooftile {

enum class Duty { both, prefill, decode };

// What a replica tells and asks of the server around it.
struct Surroundings {
  // The request has had its last token here. A prefill replica keeps its cache until `release`.
  std::function<void(std::size_t request, Seconds now)> leaves;
  // A decoding replica has made room for the prompt's cache, of which it lacks `bytes` on each GPU.
  // Returns when they will have come. Without it, they come at once.
  std::function<Seconds(std::size_t request, Bytes bytes, Seconds now)> pulls;
  Period observed;
  TokenGaps* gaps = nullptr;  // if set, it gets those of the observed period
};

// One copy of the model with its scheduler. It runs pass by pass while there are prompts, and
// otherwise jumps to the next change of its batch.
class Replica {
 public:
  Replica(const Deployment& deployment, const Capacity& capacity, Duty duty, PassTimer& timer,
          const RequestLoad& load, std::vector<Outcome>& outcomes, Surroundings surroundings);

  // In order of `arrival`. The request must be one that the capacity does not reject.
  void submit(std::size_t request, Seconds arrival);
  void release(std::size_t request, Seconds now);
  // Plans the next step, and returns when its last pass starts, or `never` if there is nothing to
  // do. Whatever happens before then needs a new plan.
  Seconds plan();
  // Runs the planned pass, or several equal ones.
  void step();

  [[nodiscard]] Count waiting() const { return std::ssize(waiting_); }
  [[nodiscard]] Count running() const {
    return std::ssize(loading_) + std::ssize(prefilling_) + std::ssize(decoding_);
  }
  [[nodiscard]] Count cached_blocks(const Request& request) const {
    return cache_.find(request).usable;
  }
  // The integral of `running` over time.
  [[nodiscard]] Seconds running_seconds() const { return running_seconds_; }
  // The KV cache in use on one attention-DP rank: its peak, and its integral over time.
  [[nodiscard]] Bytes peak_cache() const { return peak_ / copies_; }
  [[nodiscard]] auto cache_seconds() const { return cache_seconds_ / copies_; }

 private:
  using Ending = std::pair<Count, Count>;  // a pass, and a key of decoding_

  [[nodiscard]] bool is_idle() const { return prefilling_.empty() && decoding_.empty(); }
  [[nodiscard]] Seconds waking_time() const;
  [[nodiscard]] Count prompt_of(const Sequence& sequence) const;
  [[nodiscard]] double tokens_left(const Sequence& sequence) const;
  [[nodiscard]] Bytes answer_room(const Sequence& sequence) const;
  [[nodiscard]] bool has_room_for(const Sequence& sequence) const;
  [[nodiscard]] bool is_handed_over(const Sequence& sequence) const;
  bool admit(Count tokens_left, bool first);
  Seconds fetch(const Sequence& sequence, const PrefixCache::Match& match);
  void start_loaded();
  bool holds_prompts();
  Batch plan_prompts();
  void make_room();
  Count passes_until_change();
  [[nodiscard]] bool drains_pipeline() const;
  void advance(Batch batch, Count passes);
  void count_gaps(Seconds each, Count passes, bool is_observed);
  void end_prompts();
  void start_decoding(Sequence sequence);
  void stop_decoding(std::map<Count, Sequence>::iterator entry);
  void finish(Sequence sequence);

  const Serving& software_;
  Capacity capacity_;
  Duty duty_;
  PassTimer& timer_;
  const RequestLoad& load_;
  std::vector<Outcome>& outcomes_;
  Surroundings surroundings_;
  double copies_;
  Count stages_;
  Count pass_tokens_;
  Count queries_;  // for each decoding sequence in a pass
  double yield_;   // the mean tokens that a sequence gains in a pass
  ReplicaCache cache_;
  AnswerReserve reserve_;

  Seconds now_;
  Seconds planned_at_;  // requests that were ready by then can join the next pass
  Seconds host_link_free_;
  Count planned_passes_ = 1;
  Count pass_ = 0;          // counts the passes that decode
  Count last_prompts_ = 0;  // pass_ after the latest pass with prompts, from which polls count
  Count admitted_ = 0;
  std::optional<Count> held_until_;  // the pass at which prompts that are held back start anyway
  std::deque<Sequence> waiting_;
  std::deque<Sequence> loading_;  // whose caches are on their way, in order of `ready`
  std::deque<Sequence> prefilling_;
  std::map<Count, Sequence> decoding_;                   // the newest last
  std::unordered_map<std::size_t, Sequence> prefilled_;  // whose caches have yet to be sent
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  // When the sequences that began to decode since the last decoding pass had their first token.
  // The others had their latest one at last_tokens_.
  std::vector<Seconds> first_tokens_;
  Seconds last_tokens_;
  Bytes starting_answers_;  // answer_room, summed over loading_ and prefilling_
  double contexts_ = 0;     // sums over decoding_
  Bytes growth_;
  Bytes answers_left_;
  Bytes peak_;
  Seconds running_seconds_;
  decltype(Bytes() * Seconds()) cache_seconds_;
};

}  // namespace rooftile
