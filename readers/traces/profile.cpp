#include "readers/traces/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rooftile {

std::vector<RankProfile> ranks_of(ProcessProfile process) {
  std::vector<RankProfile> ranks;
  std::unordered_map<Count, std::size_t> rank_of_call;  // by correlation
  for (auto& [gpu, work] : process.work) {
    if (std::ranges::none_of(work, &GpuEvent::is_kernel)) continue;
    if (process.work.size() > 1) {
      for (const GpuEvent& each : work) rank_of_call.emplace(each.correlation, ranks.size());
    }
    ranks.push_back({.work = std::move(work)});
  }
  if (ranks.empty()) return {};
  rank_of_call.erase(-1);
  std::ranges::stable_sort(process.calls, {}, &ProfiledEvent::start);
  std::map<GraphIndex, std::size_t> rank_of_thread;
  for (const ProfiledEvent& call : process.calls) {
    std::size_t& rank = rank_of_thread[call.lane];
    if (const auto found = rank_of_call.find(call.correlation); found != rank_of_call.end())
      rank = found->second;
    ranks[rank].calls.push_back(call);
  }
  return ranks;
}

std::optional<ProfiledEvent> NanosecondClock::event(std::optional<Count> start,
                                                    std::optional<Count> end, Count epoch) {
  // Sums and differences of timestamps within this range cannot overflow.
  const auto is_usable = [](std::optional<Count> time) {
    return time && std::abs(as_double(*time)) < 2.3e18;
  };
  if (!is_usable(start) || !is_usable(end) || !is_usable(epoch) || *end < *start) return {};
  if (!origin_) origin_ = epoch + *start;
  const Seconds from = nanosecond * as_double(epoch + *start - *origin_);
  const Seconds length = nanosecond * as_double(*end - *start);
  if (std::max(std::abs(from / microsecond), length / microsecond) > longest_microseconds)
    return {};
  return ProfiledEvent{from, from + length};
}

Count block_count(double blocks) { return blocks >= 1 && blocks < 1e15 ? std::llround(blocks) : 0; }

void note_card(const CardFacts& card, Trace& trace) {
  if (!trace.card.empty()) return;
  trace.card = card.name;
  if (names_a_card(card.name)) {
    trace.recorded_on = device_of_card(card.name, card.memory);
  } else if (card.sm_count > 0 && card.memory > Bytes(0)) {
    trace.card =
        fmt::format("a GPU with {} SMs and {:.0f} GiB", card.sm_count, card.memory / gibibyte);
    trace.lookalikes = devices_of_size(card);
    if (!trace.lookalikes.empty()) trace.recorded_on = trace.lookalikes.front();
  }
}

}  // namespace rooftile
