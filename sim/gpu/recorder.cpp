#include "sim/gpu/recorder.h"

#include <algorithm>

namespace rooftile::gpu {
namespace {

constexpr std::size_t most_bins = 1024;
constexpr std::size_t most_spans = 200000;

}  // namespace

void Recorder::Bin::add(const Bin& other, double share) {
  for (std::size_t pipe = 0; pipe < pipe_count; ++pipe) busy[pipe] += other.busy[pipe] * share;
  traffic.read.add(other.traffic.read, share);
  traffic.written.add(other.traffic.written, share);
}

void Recorder::add_pipe(std::size_t sm, Pipe pipe, Cycles start, Cycles end) {
  if (end <= start) return;
  if (sm == 0 && pipe_spans_.size() < most_spans) pipe_spans_.push_back({pipe, start, end});
  if (!counts_) return;
  Bin amount;
  amount.busy[pipe] = end - start;
  spread(amount, start, end);
}

void Recorder::add_group(const GroupSpan& span) {
  for (; attributed_ < pipe_spans_.size(); ++attributed_) {
    PipeSpan& own = pipe_spans_[attributed_];
    own = {own.pipe, own.start, own.end, span.group, span.instruction, span.weight};
  }
  if (span.end > span.start && group_spans_.size() < most_spans) group_spans_.push_back(span);
}

void Recorder::add_traffic(const Traffic& before, const Traffic& after, double weight, Cycles start,
                           Cycles end) {
  if (!counts_) return;
  Bin amount;
  amount.add({.traffic = after}, 1 / weight);
  amount.add({.traffic = before}, -1 / weight);
  spread(amount, start, std::max(end, start + Cycles(1)));
}

// The launch's length is not known yet, so bins are joined in pairs whenever it outgrows them.
void Recorder::spread(const Bin& amount, Cycles start, Cycles end) {
  for (; end >= bin_width_ * as_double(most_bins); bin_width_ *= 2) {
    std::vector<Bin> wider((bins_.size() + 1) / 2);
    for (std::size_t index = 0; index < bins_.size(); ++index)
      wider[index / 2].add(bins_[index], 1);
    bins_ = std::move(wider);
  }
  const auto last = static_cast<std::size_t>(end / bin_width_);
  if (last >= bins_.size()) bins_.resize(last + 1);
  for (auto index = static_cast<std::size_t>(start / bin_width_); index <= last; ++index) {
    const Cycles opens = bin_width_ * as_double(index);
    bins_[index].add(amount,
                     (std::min(end, opens + bin_width_) - std::max(start, opens)) / (end - start));
  }
}

}  // namespace rooftile::gpu
