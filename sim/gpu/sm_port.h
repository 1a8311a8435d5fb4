#pragma once

#include "sim/gpu/memory_system.h"

namespace rooftile::gpu {

// An SM's link to the on-chip network: a rate in each direction, and a limit on the bytes that are
// on their way. By Little's law a request uses up bytes / limit of that window for one round trip.
class SmPort {
 public:
  SmPort(const Sm& sm, Cycles least_round_trip)
      : cost_(1 / sm.port_bandwidth),
        per_window_(1 / sm.bytes_in_flight),
        least_round_trip_(least_round_trip) {}

  // When there is room for another request.
  [[nodiscard]] Cycles opens() const { return window_free_ - least_round_trip_; }

  // When the tile has arrived. With multicast, the SM requested only a part of it.
  Cycles receive(Cycles now, Bytes bytes, Bytes requested, Reply reply) {
    // A lone sector, such as a page table's entry, slips in between the lines of the tiles.
    if (bytes <= sector) return reply.arrival;
    inbound_free_ = later(inbound_free_, now) + bytes * cost_;
    occupy_window(now, requested, reply);
    return later(reply.arrival, inbound_free_ + reply.latency, window_free_);
  }

  // When the tile has left.
  Cycles send(Cycles now, const Request& request, Cycles acknowledged) {
    outbound_free_ = later(outbound_free_, now) + request.bytes * cost_;
    occupy_window(now, request.bytes, {acknowledged, least_round_trip_});
    const Cycles left = later(outbound_free_, opens());
    writes_done_ = later(writes_done_, acknowledged, left + least_round_trip_);
    return left;
  }

  [[nodiscard]] Cycles least_round_trip() const { return least_round_trip_; }
  [[nodiscard]] Cycles writes_done() const { return writes_done_; }

 private:
  // A tile larger than the window goes in several turns. Each has a trip to make, but together they
  // wait in memory's queues only as long as the whole tile would.
  void occupy_window(Cycles now, Bytes bytes, Reply reply) {
    const double turns = bytes * per_window_;
    const Cycles answered = reply.arrival - now;
    window_free_ = later(window_free_, now) +
                   (turns <= 1 ? answered * turns : answered + reply.latency * (turns - 1));
  }

  CyclesPerByte cost_;
  decltype(1 / Bytes(1)) per_window_;
  Cycles least_round_trip_;
  Cycles inbound_free_;
  Cycles outbound_free_;
  Cycles window_free_;
  Cycles writes_done_;
};

}  // namespace rooftile::gpu
