#pragma once

#include "arch/card_name.h"
#include "readers/traces/trace.h"

// What a replay needs of a profile, whichever profiler wrote it.
namespace rooftile {

// The longest event, and the furthest that one may lie from the first.
inline constexpr double longest_microseconds = 1e13;

struct ProfiledEvent {
  Seconds start;  // from the job's first event that was read
  Seconds end;
  GraphIndex name = 0;
  GraphIndex lane = 0;  // the host thread or GPU stream, as an index of Trace::texts
  GraphIndex shape = no_index;
  GraphIndex group = 0;  // a collective's process group, likewise
  Count correlation = -1;
};

struct GpuEvent : ProfiledEvent {
  bool is_kernel = true;
  Count blocks = 0;
};

// A recorded cudaStreamWaitEvent: stream `lane` waits for the work that `other_lane` was given
// before the event was recorded.
struct StreamWait {
  GraphIndex lane = 0;
  GraphIndex other_lane = 0;
  Count correlation = -1;
  Count record_correlation = -1;
};

struct RankProfile {
  std::optional<GraphIndex> rank;
  std::vector<GpuEvent> work;
  std::vector<ProfiledEvent> calls;
  std::vector<ProfiledEvent> operators;
  std::vector<StreamWait> waits;
};

// The events of a process that may use several GPUs.
struct ProcessProfile {
  std::map<Count, std::vector<GpuEvent>> work;  // by GPU
  std::vector<ProfiledEvent> calls;
};

// A rank for each GPU that ran a kernel. A call belongs to the GPU that its thread last gave work.
std::vector<RankProfile> ranks_of(ProcessProfile process);

// Turns timestamps into times from the first one that it is given. They are subtracted as integers,
// since a double does not hold the nanoseconds of a date.
class NanosecondClock {
 public:
  // An event between two timestamps that count from `epoch`. Empty if either is missing, or if they
  // are out of order or out of range.
  std::optional<ProfiledEvent> event(std::optional<Count> start, std::optional<Count> end,
                                     Count epoch = 0);

 private:
  std::optional<Count> origin_;
};

// The size of a grid, or 0 if that is no plausible number.
Count block_count(double blocks);

// Records the GPU that the trace ran on, unless an earlier rank has.
void note_card(const CardFacts& card, Trace& trace);

}  // namespace rooftile
