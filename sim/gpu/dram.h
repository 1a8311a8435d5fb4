#pragma once

#include "arch/device.h"
#include "sim/gpu/striped_queues.h"

namespace rooftile::gpu {

// The share of extra time that a written byte costs when it must interrupt reads.
inline double turnaround_cost(const Hbm& hbm) {
  return hbm.turnaround * (hbm.bandwidth * hbm.efficiency / hbm.channels) / hbm.write_batch;
}

// How far back the channels' load is felt by a read.
inline Seconds load_horizon(const Hbm& hbm) { return 10 * std::max(hbm.latency, nanosecond); }

// The memory channels. Reads go first: write-backs wait in the cache for an idle moment, and only
// once `write_buffer` is full do they force the channels to turn round.
class Dram {
 public:
  Dram(const Hbm& hbm, Hertz clock, Bytes write_buffer)
      : channels_(hbm.channels, hbm.interleave, hbm.bandwidth * hbm.efficiency / clock),
        most_waiting_(channels_.time_for(write_buffer)),
        turnaround_(turnaround_cost(hbm)),
        horizon_(load_horizon(hbm) * clock) {}

  // How busy the channels have lately been. Requests meet in the banks long before that reaches 1.
  double load(Cycles now) {
    catch_up(now);
    return std::min(1.0, recent_work_ / horizon_);
  }

  // When the channels have sent the last byte.
  Cycles read(Cycles now, Bytes bytes, std::uint32_t hash, double rows = 1) {
    catch_up(now);
    recent_work_ += channels_.time_for(bytes);
    const Cycles sent = channels_.serve(now, bytes, hash, rows);
    reading_until_ = later(reading_until_, sent);
    return sent;
  }

  // When there is room for the bytes.
  Cycles write(Cycles now, Bytes bytes) {
    catch_up(now);
    recent_work_ += channels_.time_for(bytes);
    waiting_ += channels_.time_for(bytes);
    const Cycles forced = waiting_ - most_waiting_;
    if (forced <= Cycles(0)) return now;
    waiting_ = most_waiting_;
    return channels_.occupy_all(now, forced * (reading_until_ > now ? 1 + turnaround_ : 1));
  }

  // When everything so far has been read and written.
  [[nodiscard]] Cycles drained() const { return later(channels_.all_free(), seen_) + waiting_; }

 private:
  // Writes back while the channels were idle, and lets earlier work fade from the load.
  void catch_up(Cycles now) {
    if (now > seen_) recent_work_ *= horizon_ / (horizon_ + now - seen_);
    const Cycles idle_since = later(channels_.all_free(), seen_);
    if (now > idle_since) waiting_ -= earlier(waiting_, now - idle_since);
    seen_ = later(seen_, now);
  }

  StripedQueues channels_;
  Cycles waiting_;  // the channel time of the write-backs held in the cache
  Cycles most_waiting_;
  Cycles seen_;
  Cycles reading_until_;
  Cycles recent_work_;  // the channel time asked for over the last `horizon_`
  double turnaround_;
  Cycles horizon_;
};

}  // namespace rooftile::gpu
