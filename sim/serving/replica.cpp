#include "sim/serving/replica.h"

#include <algorithm>
#include <cmath>

#include "base/core/interrupt.h"

namespace rooftile {
namespace {

double prefix_blocks(const Serving& software, const Capacity& capacity, const RequestLoad& load) {
  // A recurrent state cannot be cut back to a prefix.
  if (!software.prefix_caching || capacity.cache.state > Bytes(0)) return 0;
  return capacity.budget / capacity.cache.exactly(load.block_tokens);
}

}  // namespace

Count Capacity::max_request_tokens() const {
  Count fitting = 0;
  for (Count beyond = 1 + (context > 0 ? context : 2 * longest_request); beyond - fitting > 1;) {
    const Count middle = (fitting + beyond) / 2;
    (cache.in_pages(middle) <= budget ? fitting : beyond) = middle;
  }
  return fitting;
}

Replica::Replica(const Deployment& deployment, const Capacity& capacity, Duty duty,
                 PassTimer& timer, const RequestLoad& load, std::vector<Outcome>& outcomes,
                 std::function<void(std::size_t, Seconds)> leaves, Period observed)
    : software_(deployment.software),
      capacity_(capacity),
      duty_(duty),
      timer_(timer),
      load_(load),
      outcomes_(outcomes),
      leaves_(std::move(leaves)),
      observed_(observed),
      copies_(as_double(deployment.layout.attention_dp)),
      pass_tokens_(software_.max_batched_tokens * deployment.layout.attention_dp *
                   deployment.layout.pp),
      queries_(deployment.speculation.tokens + 1),
      yield_(deployment.speculation.tokens_per_pass()),
      prefixes_(prefix_blocks(software_, capacity, load) * copies_) {}

void Replica::submit(std::size_t request, Seconds arrival) {
  const CacheShape& cache = capacity_.cache;
  const Count longest = load_.requests[request].tokens();
  const bool too_long = capacity_.context > 0 && longest > capacity_.context;
  if (too_long || cache.in_pages(longest) > capacity_.budget) {
    outcomes_[request].fate = too_long ? Fate::beyond_context : Fate::beyond_cache;
    return leaves_(request, arrival);
  }
  Sequence sequence{
      request,
      duty_ == Duty::decode || timer_.is_ideal() ? arrival : arrival + software_.request_overhead,
      duty_ == Duty::decode ? 1.0 : 0.0};
  if (software_.admits_whole && duty_ != Duty::prefill) {
    sequence.fixed = cache.in_pages(longest);
  } else {
    // A sliding window that will fill is reserved whole, and the last page is half full on average.
    const bool fills = longest > cache.window;
    sequence.growth = cache.per_token + (fills ? Bytes(0) : cache.per_windowed_token);
    sequence.fixed = cache.state + (fills ? cache.per_windowed_token * cache.window : Bytes(0)) +
                     sequence.growth * ratio(cache.page - 1, 2);
  }
  waiting_.push_back(sequence);
}

double Replica::length_of(const Sequence& sequence) const {
  return as_double(load_.requests[sequence.request].input_tokens) + sequence.generated;
}

// After a preemption, what was generated is run again with the prompt.
Count Replica::prompt_of(const Sequence& sequence) const {
  return static_cast<Count>(length_of(sequence));
}

bool Replica::has_room_for(const Sequence& sequence) const {
  // Each sequence needs a spare page, or the new one would be preempted at once.
  const Bytes spare = (growth_ + sequence.growth) * (as_double(capacity_.cache.page) + yield_);
  return running() == 0 ||
         (running() < capacity_.sequences &&
          used_ + sequence.fixed + sequence.growth * length_of(sequence) + spare <=
              capacity_.budget * copies_);
}

bool Replica::admit(Count tokens_left, bool first) {
  if (waiting_.empty() || waiting_.front().ready > planned_at_ || !has_room_for(waiting_.front()))
    return false;
  Sequence sequence = waiting_.front();
  Outcome& outcome = outcomes_[sequence.request];
  const Request& request = load_.requests[sequence.request];
  const bool has_cache = duty_ == Duty::decode && outcome.preemptions == 0;
  sequence.prefilled = std::min(prefixes_.leading(load_.blocks_of(request)) * load_.block_tokens,
                                request.input_tokens - 1);
  if (!has_cache && !software_.chunked_prefill && !first &&
      prompt_of(sequence) - sequence.prefilled > tokens_left)
    return false;
  waiting_.pop_front();
  used_ += sequence.fixed + sequence.growth * length_of(sequence);
  if (has_cache) {
    start_decoding(sequence);
    return true;
  }
  if (outcome.preemptions == 0) {
    outcome.started = now_;
    outcome.cached_tokens = static_cast<std::int32_t>(sequence.prefilled);
  }
  prefilling_.push_back(sequence);
  return true;
}

// Every copy of attention waits while one runs a prompt, so a server may hold prompts back until
// there is one for each copy.
bool Replica::holds_prompts() {
  const auto is_ready = [&](std::size_t count) {
    return waiting_.size() >= count && waiting_[count - 1].ready <= planned_at_;
  };
  const auto copies = static_cast<std::size_t>(copies_);
  const bool is_uneven = duty_ == Duty::both && prefilling_.empty() && decoding_.size() >= copies &&
                         is_ready(1) && !is_ready(copies);
  if (is_uneven && !held_until_) held_until_ = pass_ + software_.balance_passes;
  if (!is_uneven || pass_ >= *held_until_) held_until_.reset();
  return held_until_.has_value();
}

Batch Replica::plan_prompts() {
  Batch batch;
  if (holds_prompts()) return batch;
  Count left = pass_tokens_ - (software_.mixes_batches ? queries_ * std::ssize(decoding_) : 0);
  for (std::size_t next = 0; left > 0;) {
    if (next == prefilling_.size()) {
      if (!admit(left, next == 0)) break;
      continue;
    }
    Sequence& sequence = prefilling_[next++];
    Count piece = prompt_of(sequence) - sequence.prefilled;
    if (software_.chunked_prefill) piece = std::min({piece, left, software_.max_batched_tokens});
    batch.add_prompts(1, as_double(sequence.prefilled), as_double(piece));
    sequence.prefilled += piece;
    left -= piece;
  }
  return batch;
}

// Preempts the newest sequences until the others can take their next tokens.
void Replica::make_room() {
  while (running() > 1 && used_ + growth_ * yield_ > capacity_.budget * copies_) {
    Sequence sequence;
    if (prefilling_.empty()) {
      const auto newest = std::prev(decoding_.end());
      stop_decoding(newest);
      sequence = newest->second;
      decoding_.erase(newest);
    } else {
      sequence = prefilling_.back();
      prefilling_.pop_back();
    }
    used_ -= sequence.fixed + sequence.growth * length_of(sequence);
    sequence.generated = std::floor(sequence.generated);
    ++outcomes_[sequence.request].preemptions;
    waiting_.push_front(sequence);
  }
}

Count Replica::passes_until_change(Seconds limit) {
  while (!decoding_.contains(endings_.top().second)) endings_.pop();
  const double sequences = as_double(decoding_.size());
  double passes = std::min(as_double(endings_.top().first - pass_),
                           std::ceil(most_growth * contexts_ / sequences / yield_));
  if (growth_ > Bytes(0))
    passes =
        std::min(passes, std::floor((capacity_.budget * copies_ - used_) / (growth_ * yield_)));
  if (held_until_) {
    passes = std::min(passes, as_double(*held_until_ - pass_));
    if (const auto copies = static_cast<std::size_t>(copies_); waiting_.size() >= copies)
      limit = std::min(limit, waiting_[copies - 1].ready);
  } else if (!waiting_.empty() && has_room_for(waiting_.front()) &&
             queries_ * std::ssize(decoding_) < pass_tokens_) {
    limit = std::min(limit, waiting_.front().ready);
  }
  // Equal passes are counted together, so they must not straddle an end of the observed period.
  if (now_ < observed_.to)
    limit = std::min(limit, now_ < observed_.from ? observed_.from : observed_.to);
  if (passes > 1 && std::isfinite(limit.value())) {
    // Uses the time of the last and slowest pass, so as not to run past the limit.
    passes = std::min(
        passes, std::ceil((limit - now_) /
                          timer_.run({sequences, contexts_ / sequences + passes * yield_}, 0)));
  }
  return static_cast<Count>(std::max(1.0, passes));
}

void Replica::advance(Batch batch, Count passes) {
  const Bytes before = used_;
  if (!decoding_.empty() && (batch.prompts == 0 || software_.mixes_batches)) {
    batch.decoding = as_double(decoding_.size());
    batch.context = contexts_ / batch.decoding + yield_ * ratio(passes - 1, 2);
    pass_ += passes;
    contexts_ += batch.decoding * yield_ * as_double(passes);
    used_ += growth_ * yield_ * passes;
  }
  const bool is_observed = now_ >= observed_.from && now_ < observed_.to;
  const Seconds each = timer_.run(batch, is_observed ? as_double(passes) : 0);
  now_ += each * passes;
  running_seconds_ += each * passes * running();
  if (batch.prompts > 0) last_prompts_ = pass_;
  if (const Count since_poll =
          timer_.is_ideal() ? 0 : (pass_ - last_prompts_) % software_.poll_passes;
      since_poll < passes) {
    const Count ahead = software_.schedules_ahead && !timer_.is_ideal() ? 1 : 0;
    planned_at_ = now_ - each * (since_poll + ahead);
  }
  if (is_observed) {
    // A lone sequence is known to fit, so the average half page of padding must not put it over
    // budget.
    const Bytes most = running() == 1 ? capacity_.budget : used_;
    peak_ = std::max(peak_, std::min(used_, most));
    cache_seconds_ += std::min((before + used_) / 2, most) * each * passes;
  }

  for (; !endings_.empty() && endings_.top().first <= pass_; endings_.pop()) {
    const auto entry = decoding_.find(endings_.top().second);
    if (entry == decoding_.end()) continue;
    stop_decoding(entry);
    finish(decoding_.extract(entry).mapped());
  }
  for (auto next = prefilling_.begin(); next != prefilling_.end();) {
    if (next->prefilled < prompt_of(*next)) {
      ++next;
      continue;
    }
    Sequence sequence = *next;
    next = prefilling_.erase(next);
    const Request& request = load_.requests[sequence.request];
    prefixes_.keep(load_.blocks_of(request));
    if (sequence.generated == 0) outcomes_[sequence.request].first_token = now_;
    sequence.generated += 1;
    used_ += sequence.growth;
    if (duty_ == Duty::prefill || sequence.generated >= as_double(request.output_tokens)) {
      finish(sequence);
    } else {
      start_decoding(sequence);
    }
  }
}

void Replica::start_decoding(Sequence sequence) {
  const double left =
      as_double(load_.requests[sequence.request].output_tokens) - sequence.generated;
  sequence.since = pass_;
  contexts_ += length_of(sequence);
  growth_ += sequence.growth;
  endings_.emplace(pass_ + static_cast<Count>(std::ceil(left / yield_)), admitted_);
  decoding_.emplace_hint(decoding_.end(), admitted_++, sequence);
}

void Replica::stop_decoding(std::map<Count, Sequence>::iterator entry) {
  Sequence& sequence = entry->second;
  sequence.generated += yield_ * as_double(pass_ - sequence.since);
  contexts_ -= length_of(sequence);
  growth_ -= sequence.growth;
}

void Replica::finish(const Sequence& sequence) {
  used_ -= sequence.fixed + sequence.growth * length_of(sequence);
  Outcome& outcome = outcomes_[sequence.request];
  outcome.finished = now_;
  if (sequence.generated + 1e-6 >= as_double(load_.requests[sequence.request].output_tokens))
    outcome.fate = Fate::completed;
  leaves_(sequence.request, now_);
}

bool Replica::step(Seconds limit) {
  if (running() == 0) {
    if (waiting_.empty() || waiting_.front().ready >= limit) return false;
    planned_at_ = now_ = std::max(now_, waiting_.front().ready);
    used_ = growth_ = {};
    contexts_ = 0;
  }
  if (now_ >= limit) return false;
  poll_interrupt();
  make_room();
  const Batch batch = plan_prompts();
  advance(batch, batch.prompts > 0 ? 1 : passes_until_change(limit));
  return true;
}

void Replica::run_until(Seconds limit) {
  while (step(limit)) {
  }
}

}  // namespace rooftile
