#include "readers/traces/profile_graph.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/text/text.h"
#include "readers/traces/profile_kernels.h"

namespace rooftile {
namespace {

// The tolerance for skew between the host's and the GPU's timestamps.
constexpr Seconds clock_slack = 2 * microsecond;
// A gap between a stream's kernels that is longer than this means that it waited for something.
constexpr Seconds stall = 20 * microsecond;
constexpr Seconds long_stall = millisecond;
// A launch blocks when a stream's queue is full, which is at about a thousand.
constexpr std::ptrdiff_t deep_queue = 256;
constexpr Seconds usual_call = 10 * microsecond;

class GraphBuilder {
 public:
  GraphBuilder(RankProfile profile, GraphIndex rank, Trace& trace)
      : profile_(std::move(profile)), rank_(rank), trace_(trace) {
    std::ranges::stable_sort(profile_.work, {}, &ProfiledEvent::start);
    std::ranges::stable_sort(profile_.calls, {}, &ProfiledEvent::start);
    std::ranges::stable_sort(profile_.waits, {}, &StreamWait::correlation);
    match_launches();
    first_ = add_kernels(profile_, launches_, rank, trace);
    origin_ = work(0).start;
    if (!profile_.calls.empty()) origin_ = std::min(origin_, profile_.calls.front().start);
    root_ = trace.add({.kind = GraphNode::Kind::host,
                       .rank = rank,
                       .name = trace.add_text("start"),
                       .recorded = Seconds()});
  }

  std::pair<GraphIndex, Seconds> build() && {
    chain_streams();
    for (GraphIndex call = 0; call < std::ssize(profile_.calls); ++call) add_call(call);
    add_recorded_waits();
    profile_.calls.empty() ? keep_recorded_gaps() : set_delays();
    return {root_, origin_};
  }

 private:
  struct Stream {
    std::vector<GraphIndex> work;  // in order
    std::size_t issued = 0;        // how much of `work` the calls so far have launched
    Seconds unexplained;           // stall time with no known cause since the last host sync
  };
  struct Thread {
    GraphIndex latest = no_index;
    bool awaits_event = false;
  };
  using Ending = std::pair<Seconds, GraphIndex>;

  [[nodiscard]] const GpuEvent& work(GraphIndex at) const { return profile_.work[at]; }

  void match_launches() {
    std::unordered_map<Count, GraphIndex> by_correlation;
    for (GraphIndex call = 0; call < std::ssize(profile_.calls); ++call) {
      if (profile_.calls[call].correlation >= 0)
        by_correlation.emplace(profile_.calls[call].correlation, call);
    }
    for (GraphIndex at = 0; at < std::ssize(profile_.work); ++at) {
      const auto found = by_correlation.find(work(at).correlation);
      launches_.push_back(found != by_correlation.end() ? found->second : no_index);
      if (launches_.back() != no_index) launched_[launches_.back()].push_back(at);
    }
  }

  void chain_streams() {
    places_.resize(profile_.work.size());
    for (GraphIndex at = 0; at < std::ssize(profile_.work); ++at) {
      Stream& stream = streams_[work(at).lane];
      trace_.follow(stream.work.empty() ? root_ : first_ + stream.work.back(), first_ + at);
      places_[at] = stream.work.size();
      if (launches_[at] == no_index && stream.issued == stream.work.size()) ++stream.issued;
      stream.work.push_back(at);
    }
  }

  // The stream's last work that has been issued, and had ended by then.
  [[nodiscard]] GraphIndex ended_by(const Stream& stream, Seconds time) const {
    const auto after =
        std::partition_point(stream.work.begin(), stream.work.begin() + stream.issued,
                             [&](GraphIndex at) { return work(at).end <= time + clock_slack; });
    return after != stream.work.begin() ? *(after - 1) : no_index;
  }

  // For each stream but `except`, its last work that had ended by `time`. Without `all`, only the
  // latest of those.
  [[nodiscard]] std::vector<GraphIndex> ended_work(Seconds time, bool all,
                                                   GraphIndex except = no_index) const {
    std::vector<GraphIndex> found;
    for (const auto& [lane, stream] : streams_) {
      const GraphIndex at = lane != except ? ended_by(stream, time) : no_index;
      if (at == no_index) continue;
      if (all || found.empty()) found.push_back(at);
      if (!all && work(at).end > work(found[0]).end) found[0] = at;
    }
    return found;
  }

  // Makes work `at` depend on the host's `node`. A trace seldom records which streams an event
  // joined, so cross-stream dependencies are inferred from the work that had just ended.
  void issue(GraphIndex at, GraphIndex node, Seconds issued, bool awaits_event) {
    const GpuEvent& own = work(at);
    Stream& stream = streams_[own.lane];
    trace_.follow(node, first_ + at);
    const Seconds queued = places_[at] > 0 ? work(stream.work[places_[at] - 1]).end : origin_;
    Seconds ready = std::max(issued, queued);
    const bool communicates =
        trace_.nodes[first_ + at].rendezvous != 0 || trace_.text(own.name).starts_with("nccl");
    const bool joins = profile_.waits.empty() && (awaits_event || communicates);
    if (joins || own.start - ready > stall) {
      for (const GraphIndex other : ended_work(own.start, joins, own.lane)) {
        if (other > at || (!joins && work(other).end <= ready)) continue;
        trace_.follow(first_ + other, first_ + at);
        ready = std::max(ready, work(other).end);
      }
    }
    const Seconds late = own.start - ready;
    if (ready == issued) launch_delays_.push_back(late);
    if (ready > issued && late < stall) gaps_.push_back(late);
    if (late > long_stall) stream.unexplained += late;
    stream.issued = std::max(stream.issued, places_[at] + 1);
  }

  // Adds a node for the host's time up to `until`, since the last call that ended on any thread.
  GraphIndex add_host_time(const ProfiledEvent& call, Seconds until) {
    for (; !running_.empty() && running_.top().first <= call.start; running_.pop())
      ended_ = running_.top();
    const auto [since, earlier] = ended_.value_or(Ending(origin_, root_));
    const GraphIndex node = trace_.add({.kind = GraphNode::Kind::host,
                                        .rank = rank_,
                                        .name = call.name,
                                        .recorded = until - since});
    trace_.follow(earlier, node);
    Thread& thread = threads_[call.lane];
    if (thread.latest != earlier) trace_.follow(thread.latest, node);
    return thread.latest = node;
  }

  // Adds a node for the rest of a blocking call, which follows the `awaited` work.
  void add_return(const ProfiledEvent& call, const std::vector<GraphIndex>& awaited) {
    Seconds free = call.start;
    Seconds unexplained;
    for (const GraphIndex at : awaited) {
      free = std::max(free, std::min(work(at).end, call.end));
      unexplained = std::max(unexplained, std::exchange(streams_[work(at).lane].unexplained, {}));
    }
    unexplained = std::min(unexplained, free - call.start);
    trace_.counts.set_unexplained_wait_us(trace_.counts.unexplained_wait_us() +
                                          unexplained / microsecond);
    const GraphIndex node = trace_.add({.kind = GraphNode::Kind::host,
                                        .rank = rank_,
                                        .name = call.name,
                                        .recorded = call.end - free + unexplained});
    trace_.follow(std::exchange(threads_[call.lane].latest, node), node);
    for (const GraphIndex at : awaited) trace_.follow(first_ + at, node);
  }

  [[nodiscard]] bool found_queue_full(const ProfiledEvent& call, GraphIndex at) const {
    const Stream& stream = streams_.at(work(at).lane);
    const GraphIndex done = ended_by(stream, call.end);
    return call.end - call.start > 5 * usual_call && done != no_index &&
           work(done).end > call.start &&
           static_cast<std::ptrdiff_t>(places_[at] - places_[done]) >= deep_queue;
  }

  void add_launch(const ProfiledEvent& call, const std::vector<GraphIndex>& launched,
                  bool awaits_event) {
    const GpuEvent& last = work(launched.back());
    const bool blocks = !last.is_kernel && launched.size() == 1 && last.end <= call.end &&
                        contains(trace_.text(call.name), "Memcpy") &&
                        (!contains(trace_.text(call.name), "Async") ||
                         contains(trace_.text(last.name), "Pageable"));
    if (found_queue_full(call, launched.front())) {
      add_host_time(call, call.start);
      add_return(call, {ended_by(streams_[work(launched.front()).lane], call.end)});
      for (const GraphIndex at : launched)
        issue(at, threads_[call.lane].latest, call.end, awaits_event);
      return;
    }
    // A graph's kernels, and a copy that the host waits for, start while their call still runs.
    const bool early = blocks || work(launched.front()).start < call.end - stall;
    const Seconds issued = early ? call.start : call.end;
    const GraphIndex node = add_host_time(call, issued);
    for (const GraphIndex at : launched) issue(at, node, issued, awaits_event);
    if (early) add_return(call, blocks ? launched : std::vector<GraphIndex>());
  }

  void add_call(GraphIndex index) {
    const ProfiledEvent& call = profile_.calls[index];
    const std::string& name = trace_.text(call.name);
    if (const auto launched = launched_.find(index); launched != launched_.end()) {
      add_launch(call, launched->second, std::exchange(threads_[call.lane].awaits_event, false));
    } else if (contains(name, "Synchronize") || name == "cudaFree" || name == "hipFree") {
      const bool whole_device = !contains(name, "Stream") && !contains(name, "Event");
      add_host_time(call, call.start);
      add_return(call, ended_work(call.end, whole_device));
    } else {
      if (contains(name, "StreamWaitEvent")) threads_[call.lane].awaits_event = true;
      return;
    }
    running_.emplace(call.end, threads_[call.lane].latest);
  }

  void add_recorded_waits() {
    const auto first_after = [&](const Stream& stream, Count correlation) {
      return std::ranges::partition_point(
          stream.work, [&](GraphIndex at) { return work(at).correlation < correlation; });
    };
    for (const StreamWait& wait : profile_.waits) {
      const Stream& waiting = streams_[wait.lane];
      const Stream& other = streams_[wait.other_lane];
      const auto later = first_after(waiting, wait.correlation);
      const auto beyond = first_after(other, wait.record_correlation);
      if (later != waiting.work.end() && beyond != other.work.begin() && *(beyond - 1) < *later)
        trace_.follow(first_ + *(beyond - 1), first_ + *later);
    }
  }

  // Gives all of the rank's kernels the mean gap between kernels and the median launch delay.
  void set_delays() {
    Seconds gap;
    for (const Seconds each : gaps_) gap += each / as_double(gaps_.size());
    Seconds delay;
    if (!launch_delays_.empty()) {
      const auto middle = launch_delays_.begin() + std::ssize(launch_delays_) / 2;
      std::nth_element(launch_delays_.begin(), middle, launch_delays_.end());
      delay = *middle < long_stall ? *middle : usual_call;
    }
    for (std::size_t at = 0; at < profile_.work.size(); ++at) {
      trace_.nodes[first_ + at].gap = std::max(gap, Seconds(0));
      trace_.nodes[first_ + at].launch_delay =
          launches_[at] != no_index ? std::max(delay, Seconds(0)) : Seconds(0);
    }
  }

  // Without the host's calls, nothing says why a stream was idle. Work that began late follows the
  // latest work that had ended on any stream, and every gap keeps its recorded length.
  void keep_recorded_gaps() {
    for (GraphIndex at = 0; at < std::ssize(profile_.work); ++at) {
      const GpuEvent& own = work(at);
      for (; !running_.empty() && running_.top().first <= own.start; running_.pop())
        ended_ = running_.top();
      GraphIndex earlier = places_[at] > 0 ? streams_[own.lane].work[places_[at] - 1] : no_index;
      if (ended_ && (earlier == no_index || own.start - work(earlier).end > stall) &&
          earlier != ended_->second) {
        earlier = ended_->second;
        trace_.follow(first_ + earlier, first_ + at);
      }
      GraphNode& node = trace_.nodes[first_ + at];
      if (earlier == no_index) node.launch_delay = own.start - origin_;
      if (earlier != no_index) node.gap = std::max(own.start - work(earlier).end, Seconds(0));
      running_.emplace(own.end, at);
    }
  }

  RankProfile profile_;
  GraphIndex rank_;
  Trace& trace_;
  GraphIndex first_ = 0;  // the node of work 0
  GraphIndex root_ = 0;
  Seconds origin_;
  std::vector<GraphIndex> launches_;                                  // the call of each work
  std::unordered_map<GraphIndex, std::vector<GraphIndex>> launched_;  // the work of each call
  std::vector<std::size_t> places_;                                   // of each work, in its stream
  std::map<GraphIndex, Stream> streams_;
  std::map<GraphIndex, Thread> threads_;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> running_;
  std::optional<Ending> ended_;
  std::vector<Seconds> launch_delays_;
  std::vector<Seconds> gaps_;
};

}  // namespace

std::pair<GraphIndex, Seconds> add_profile(RankProfile profile, GraphIndex rank, Trace& trace) {
  return GraphBuilder(std::move(profile), rank, trace).build();
}

}  // namespace rooftile
