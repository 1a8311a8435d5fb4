#pragma once

#include "sim/serving/server.h"

// What a server can do at most: its capacity is the rate at which it completes requests while its
// queue is never empty. Arrivals above that rate overload it, and arrivals below it do not.
namespace rooftile {

// A sample of the requests that a server takes, without their arrival times.
struct RequestMix {
  RequestLoad sample;  // the shortest first; empty if every request is rejected
  double accepted_share = 0;
  double input_tokens = 0;  // the means
  double output_tokens = 0;
  // The squared coefficient of variation of the prompts' lengths or of the answers', whichever is
  // larger. It tells how many requests an average needs.
  double variability = 0;
};

// With the `outcomes` of a run of the load, each request finds as much of its prompt in the prefix
// cache as it did there, and shares as much of it. A sample of a trace would otherwise lose the
// requests that put it there.
RequestMix mix_of(const RequestLoad& load, const Capacity& capacity,
                  std::span<const Outcome> outcomes = {});

// The saturation throughput and latencies of one replica, which do not depend on the replica count.
struct Saturation {
  PerSecond rate;          // of a replica that decodes
  PerSecond prefill_rate;  // of a prefill replica, in a disaggregated server
  // At which a prefill replica's links send the requests' caches, and a decoding one's take them.
  PerSecond sending_rate;
  PerSecond receiving_rate;
  // From the mean request's first pass to its last token: at capacity, and when it runs alone.
  Seconds latency;
  Seconds unloaded_latency;

  [[nodiscard]] PerSecond transfers_of(const Server& server) const;
  [[nodiscard]] PerSecond capacity_of(const Server& server) const;
};

// Adds nothing to the timer's total. The mix must not be empty.
Saturation saturate(const Server& server, const RequestMix& mix, PassTimer& timer);

// The capacity that the accepted requests of a trace call for. It is their highest rate over any
// stretch that holds half of them, so that neither a short burst nor a long lull decides it. A
// stretch lasts until its last request could have ended, one `latency` after it arrived.
PerSecond peak_rate(const RequestLoad& load, const Capacity& capacity, Seconds latency);

// A pass takes a fixed time and more for each request in it, and by Little's law the requests in
// it are the rate times the latency. So 1 / latency falls in a straight line with the rate. This
// gives the latency at `times` the rate at which it is `loaded`.
Seconds latency_at_rate(double times, Seconds loaded, Seconds unloaded);

}  // namespace rooftile
