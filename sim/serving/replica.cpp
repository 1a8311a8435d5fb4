#include "sim/serving/replica.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/core/interrupt.h"

namespace rooftile {

Replica::Replica(const Deployment& deployment, const Capacity& capacity, Duty duty,
                 PassTimer& timer, const RequestLoad& load, std::vector<Outcome>& outcomes,
                 Surroundings surroundings)
    : software_(deployment.software),
      capacity_(capacity),
      duty_(duty),
      timer_(timer),
      load_(load),
      outcomes_(outcomes),
      surroundings_(std::move(surroundings)),
      copies_(as_double(deployment.layout.attention_dp)),
      stages_(deployment.layout.pp),
      pass_tokens_(software_.max_batched_tokens * deployment.layout.attention_dp * stages_),
      queries_(deployment.speculation.tokens + 1),
      yield_(deployment.speculation.tokens_per_pass()),
      cache_(deployment, capacity, load) {}

void Replica::submit(std::size_t request, Seconds arrival) {
  const CacheShape& cache = capacity_.cache;
  const Count longest = load_.requests[request].tokens();
  Sequence sequence{
      request,
      duty_ == Duty::decode || timer_.is_ideal() ? arrival : arrival + software_.request_overhead,
      duty_ == Duty::decode ? 1.0 : 0.0};
  if (software_.admission == Admission::whole && duty_ != Duty::prefill) {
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

void Replica::release(std::size_t request, Seconds now) {
  cache_.remove(prefilled_.extract(request).mapped(), false);
  if (is_idle()) now_ = std::max(now_, now);
}

// After a preemption, what was generated is run again with the prompt.
Count Replica::prompt_of(const Sequence& sequence) const {
  return static_cast<Count>(cache_.length_of(sequence));
}

double Replica::tokens_left(const Sequence& sequence) const {
  return as_double(load_.requests[sequence.request].output_tokens) - sequence.generated;
}

// What the scheduler sets aside for the answer of a sequence that has not begun to decode.
Bytes Replica::answer_room(const Sequence& sequence) const {
  if (software_.admission != Admission::expected || duty_ == Duty::prefill) return {};
  return sequence.growth * std::min(tokens_left(sequence), AnswerReserve::longest_answer);
}

bool Replica::has_room_for(const Sequence& sequence) const {
  if (running() == 0 && prefilled_.empty()) return true;
  // Each sequence needs a spare page, or the new one would be preempted at once.
  Bytes more = (growth_ + sequence.growth) * (as_double(capacity_.cache.page) + yield_);
  if (software_.admission == Admission::expected) {
    more +=
        answer_room(sequence) + starting_answers_ +
        reserve_.share_at(pass_) * std::min(answers_left_, growth_ * AnswerReserve::longest_answer);
  }
  return running() < capacity_.sequences && cache_.fits(sequence, more);
}

bool Replica::is_handed_over(const Sequence& sequence) const {
  return duty_ == Duty::decode && outcomes_[sequence.request].preemptions == 0;
}

// Starts the copies of what is cached on the host or in the other pool, and returns their end.
Seconds Replica::fetch(const Sequence& sequence, const PrefixCache::Match& match) {
  Seconds ready = now_;
  if (match.loaded > Bytes(0)) {
    // Each copy of attention has links of its own.
    const Seconds start = std::max(now_, host_link_free_);
    const Seconds copying = match.loaded / capacity_.host_link;
    host_link_free_ = start + copying / copies_;
    ready = start + copying;
  }
  if (!is_handed_over(sequence) || !surroundings_.pulls) return ready;
  const CacheShape& cache = capacity_.cache;
  const Bytes lacking = cache.exactly(load_.requests[sequence.request].input_tokens) -
                        cache.per_token * sequence.held_blocks * load_.block_tokens;
  return std::max(ready, surroundings_.pulls(sequence.request, lacking, now_));
}

bool Replica::admit(Count tokens_left, bool first) {
  if (waiting_.empty() || waiting_.front().ready > planned_at_ || !has_room_for(waiting_.front()))
    return false;
  Sequence sequence = waiting_.front();
  Outcome& outcome = outcomes_[sequence.request];
  const Request& request = load_.requests[sequence.request];
  const PrefixCache::Match match = cache_.find(request);
  const auto tokens_of = [&](Count blocks) {
    return static_cast<std::int32_t>(
        std::min(blocks * load_.block_tokens, request.input_tokens - 1));
  };
  sequence.prefilled = std::max(tokens_of(match.usable), request.found_tokens);
  if (!is_handed_over(sequence) && !software_.chunked_prefill && !first &&
      prompt_of(sequence) - sequence.prefilled > tokens_left)
    return false;
  waiting_.pop_front();
  cache_.add(sequence, match);
  starting_answers_ += answer_room(sequence);
  if (duty_ != Duty::decode && outcome.preemptions == 0) {
    outcome.started = now_;
    outcome.cached_tokens = static_cast<std::int32_t>(sequence.prefilled);
    outcome.host_tokens = tokens_of(match.on_host);
    outcome.shared_tokens = tokens_of(match.shared);
  } else if (is_handed_over(sequence) && !surroundings_.pulls) {
    outcome.started = outcome.first_token = now_;
  }
  sequence.ready = fetch(sequence, match);
  loading_.insert(std::ranges::upper_bound(loading_, sequence.ready, {}, &Sequence::ready),
                  sequence);
  start_loaded();
  return true;
}

// The client gets a first token from the pool that decodes, once that has the cache.
void Replica::start_loaded() {
  while (!loading_.empty() && loading_.front().ready <= now_) {
    Sequence sequence = loading_.front();
    loading_.pop_front();
    if (!is_handed_over(sequence)) {
      prefilling_.push_back(sequence);
      continue;
    }
    Outcome& outcome = outcomes_[sequence.request];
    outcome.handover = now_ - std::exchange(outcome.first_token, now_);
    starting_answers_ -= answer_room(sequence);
    cache_.share(sequence);
    tokens_left(sequence) > 0 ? start_decoding(sequence) : finish(sequence);
  }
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
    Count chunks = 1;
    if (software_.chunked_prefill) {
      piece = std::min({piece, left, software_.max_batched_tokens * stages_});
      chunks = ceil_div(piece, software_.max_batched_tokens);
    }
    batch.add_prompts(1, as_double(sequence.prefilled), as_double(piece), chunks);
    sequence.prefilled += piece;
    left -= piece;
  }
  return batch;
}

// Preempts the newest sequences until the others can take their next tokens.
void Replica::make_room() {
  const Count before = running();
  while (running() > 1 && !is_idle() && growth_ * yield_ > cache_.spare()) {
    Sequence sequence;
    if (prefilling_.empty()) {
      const auto newest = std::prev(decoding_.end());
      stop_decoding(newest);
      sequence = newest->second;
      decoding_.erase(newest);
    } else {
      sequence = prefilling_.back();
      prefilling_.pop_back();
      starting_answers_ -= answer_room(sequence);
    }
    cache_.remove(sequence, false);
    sequence.generated = std::floor(sequence.generated);
    ++outcomes_[sequence.request].preemptions;
    waiting_.push_front(sequence);
  }
  if (running() == before || software_.admission != Admission::expected) return;
  double generated = 0;
  double answers = 0;
  for (const auto& [order, sequence] : decoding_) {
    generated += sequence.generated + yield_ * as_double(pass_ - sequence.since);
    answers += as_double(load_.requests[sequence.request].output_tokens);
  }
  reserve_.correct(pass_, generated, answers, std::ssize(decoding_));
}

Count Replica::passes_until_change() {
  while (!decoding_.contains(endings_.top().second)) endings_.pop();
  const double sequences = as_double(decoding_.size());
  double passes = std::min(as_double(endings_.top().first - pass_),
                           std::ceil(most_growth * contexts_ / sequences / yield_));
  if (growth_ > Bytes(0))
    passes = std::min(passes, std::floor(cache_.spare() / (growth_ * yield_)));
  Seconds limit = loading_.empty() ? never : loading_.front().ready;
  if (held_until_) {
    passes = std::min(passes, as_double(*held_until_ - pass_));
    if (const auto copies = static_cast<std::size_t>(copies_); waiting_.size() >= copies)
      limit = std::min(limit, waiting_[copies - 1].ready);
  } else if (!waiting_.empty() && has_room_for(waiting_.front()) &&
             (!software_.mixes_batches || queries_ * std::ssize(decoding_) < pass_tokens_)) {
    limit = std::min(limit, waiting_.front().ready);
  }
  // Equal passes are counted together, so they must not straddle an end of the observed period.
  const Period& observed = surroundings_.observed;
  if (now_ < observed.to)
    limit = std::min(limit, now_ < observed.from ? observed.from : observed.to);
  if (limit <= now_) return 1;
  if (passes > 1 && limit < never) {
    // Uses the time of the last and slowest pass, so as not to run past the limit.
    passes = std::min(
        passes, std::ceil((limit - now_) /
                          timer_.run({sequences, contexts_ / sequences + passes * yield_}, 0)));
  }
  return static_cast<Count>(std::max(1.0, passes));
}

// Whether the planned pass has the last prompts, so that nothing fills the stages behind them.
bool Replica::drains_pipeline() const {
  const auto is_whole = [&](const Sequence& each) { return each.prefilled == prompt_of(each); };
  return stages_ > 1 && decoding_.empty() && (waiting_.empty() || waiting_.front().ready > now_) &&
         std::ranges::all_of(prefilling_, is_whole);
}

// Counts the gaps that end in `passes` decoding passes from now. The first ones include any stall
// for prompts.
void Replica::count_gaps(Seconds each, Count passes, bool is_observed) {
  if (TokenGaps* gaps = surroundings_.gaps; gaps != nullptr && is_observed) {
    const Count sequences = std::ssize(decoding_);
    for (const Seconds since : first_tokens_) gaps->add(now_ + each - since, 1);
    gaps->add(now_ + each - last_tokens_, as_double(sequences - std::ssize(first_tokens_)));
    gaps->add(each, product(sequences, passes - 1));
  }
  first_tokens_.clear();
  last_tokens_ = now_ + each * passes;
}

void Replica::advance(Batch batch, Count passes) {
  const Bytes before = cache_.used();
  if (!decoding_.empty() && (batch.prompts == 0 || software_.mixes_batches)) {
    batch.decoding = as_double(decoding_.size());
    batch.context = contexts_ / batch.decoding + yield_ * ratio(passes - 1, 2);
    pass_ += passes;
    contexts_ += batch.decoding * yield_ * as_double(passes);
    cache_.grow(growth_ * yield_ * passes);
    answers_left_ -= growth_ * yield_ * passes;
  }
  const bool is_observed = now_ >= surroundings_.observed.from && now_ < surroundings_.observed.to;
  const Seconds each = timer_.run(batch, is_observed ? as_double(passes) : 0, drains_pipeline());
  if (batch.decoding > 0) count_gaps(each, passes, is_observed);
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
    const Bytes most = running() == 1 ? capacity_.budget : cache_.used();
    peak_ = std::max(peak_, std::min(cache_.used(), most));
    cache_seconds_ += std::min((before + cache_.used()) / 2, most) * each * passes;
  }

  for (; !endings_.empty() && endings_.top().first <= pass_; endings_.pop()) {
    const auto entry = decoding_.find(endings_.top().second);
    if (entry == decoding_.end()) continue;
    stop_decoding(entry);
    finish(decoding_.extract(entry).mapped());
  }
  end_prompts();
}

void Replica::end_prompts() {
  for (auto next = prefilling_.begin(); next != prefilling_.end();) {
    if (next->prefilled < prompt_of(*next)) {
      ++next;
      continue;
    }
    Sequence sequence = *next;
    next = prefilling_.erase(next);
    starting_answers_ -= answer_room(sequence);
    cache_.share(sequence);
    if (sequence.generated == 0) outcomes_[sequence.request].first_token = now_;
    sequence.generated += 1;
    cache_.grow(sequence.growth);
    duty_ != Duty::prefill&& tokens_left(sequence) > 0 ? start_decoding(sequence)
                                                       : finish(sequence);
  }
}

void Replica::start_decoding(Sequence sequence) {
  sequence.since = pass_;
  first_tokens_.push_back(now_);
  contexts_ += cache_.length_of(sequence);
  growth_ += sequence.growth;
  answers_left_ += sequence.growth * tokens_left(sequence);
  endings_.emplace(pass_ + static_cast<Count>(std::ceil(tokens_left(sequence) / yield_)),
                   admitted_);
  decoding_.emplace_hint(decoding_.end(), admitted_++, sequence);
}

void Replica::stop_decoding(std::map<Count, Sequence>::iterator entry) {
  Sequence& sequence = entry->second;
  sequence.generated += yield_ * as_double(pass_ - sequence.since);
  contexts_ -= cache_.length_of(sequence);
  growth_ -= sequence.growth;
  answers_left_ -= sequence.growth * tokens_left(sequence);
}

void Replica::finish(Sequence sequence) {
  Outcome& outcome = outcomes_[sequence.request];
  outcome.finished = now_;
  if (tokens_left(sequence) > 1e-6) {
    prefilled_.emplace(sequence.request, sequence);
  } else {
    outcome.fate = Fate::completed;
    cache_.remove(sequence, true);
  }
  surroundings_.leaves(sequence.request, now_);
}

Seconds Replica::waking_time() const {
  Seconds time = loading_.empty() ? never : loading_.front().ready;
  if (!waiting_.empty() && has_room_for(waiting_.front()))
    time = std::min(time, waiting_.front().ready);
  return std::max(now_, time);
}

Seconds Replica::plan() {
  planned_passes_ = 1;
  if (is_idle()) return waking_time();
  if (prefilling_.empty()) planned_passes_ = passes_until_change();
  if (planned_passes_ == 1) return now_;
  const double sequences = as_double(decoding_.size());
  const double context = contexts_ / sequences + yield_ * ratio(planned_passes_ - 1, 2);
  return now_ + timer_.run({sequences, context}, 0) * (planned_passes_ - 1);
}

void Replica::step() {
  poll_interrupt();
  if (is_idle()) {
    planned_at_ = now_ = waking_time();
    growth_ = answers_left_ = {};
    contexts_ = 0;
    if (running() == 0) reserve_.restart(pass_);
  }
  start_loaded();
  make_room();
  const Batch batch = plan_prompts();
  if (batch.prompts > 0 || !decoding_.empty())
    advance(batch, batch.prompts > 0 ? 1 : planned_passes_);
}

}  // namespace rooftile
