#include "sim/gpu/memory_system.h"

#include <utility>

namespace rooftile::gpu {
namespace {

TileKey key_of(const Request& request) {
  return static_cast<TileKey>(request.tile) + (static_cast<TileKey>(request.buffer) << 56);
}

Reply slower(Reply a, Reply b) {
  return {later(a.arrival, b.arrival), later(a.latency, b.latency)};
}

}  // namespace

MemorySystem::Level::Level(const Cache& cache, Hertz clock)
    : tags(cache.capacity / cache.instances),
      slices(ceil_div(cache.slices, cache.instances), cache.line,
             cache.bandwidth / cache.instances / clock),
      latency(cache.latency * clock) {}

MemorySystem::MemorySystem(const Device& device, Hertz clock, const std::vector<Buffer>& buffers,
                           const std::vector<double>& stray_shares, Bytes write_buffer)
    : l2_(device.l2.instances, Level(device.l2, clock)),
      dram_(device.hbm, clock, write_buffer),
      far_share_(device.l2.far_share()),
      link_cost_(device.l2.time_to_cross(Bytes(as_double(device.l2.parts))) * clock / Bytes(1)),
      link_free_(device.l2.parts) {
  if (device.l3) l3_.emplace(*device.l3, clock);
  buffers_.reserve(buffers.size());
  for (const Buffer& buffer : buffers) {
    buffers_.push_back(
        {buffer.resident, buffer.size * buffer.resident, buffer.run_cost(device.hbm),
         buffer.dram_latency(device.hbm) * clock, buffer.queue_latency(device.hbm) * clock,
         stray_shares.empty() ? 0 : stray_shares[buffers_.size()], buffer.stray_cost(),
         buffer.rows(), buffer.crowding(device.l2) / (device.l2.bandwidth / clock)});
  }
}

bool MemorySystem::strays(const Request& request) const {
  const double share = buffers_[request.buffer].stray_share;
  return share > 0 && hash_of(request.block * buffers_.size() + request.buffer) < share * 0x1p32;
}

// When the lines of `bytes` whose home is another part of L2 have passed the link.
Cycles MemorySystem::cross(Cycles now, const Request& request, Bytes bytes, LevelBytes& traffic) {
  const Bytes far = bytes * far_share_;
  traffic.crossing += far * request.weight;
  Cycles& free = link_free_[request.part];
  return free = later(free, now) + far * link_cost_;
}

Bytes MemorySystem::absent_bytes(const Request& request) {
  BufferState& resident = buffers_[request.buffer];
  const Bytes present =
      std::min(request.bytes * resident.share, resident.untouched / request.weight);
  resident.untouched -= present * request.weight;
  const Bytes absent = request.bytes - present;
  // Rounding in `untouched` must not send the last tile to DRAM.
  return absent > request.bytes * 1e-6 ? absent : Bytes(0);
}

Reply MemorySystem::fill_from_dram(Cycles now, const Request& request, bool stray,
                                   Traffic& traffic) {
  const BufferState& buffer = buffers_[request.buffer];
  const Bytes absent = stray ? request.bytes * buffer.stray_cost : absent_bytes(request);
  if (absent == Bytes(0)) return {};
  traffic.read.dram += absent * request.weight;
  if (!l3_) traffic.read.beyond_l2 += absent * request.weight;
  // Every line waits for its bank, unless the channels' queues are longer still.
  const Cycles for_banks = buffer.queue_latency * dram_.load(now);
  const Cycles sent =
      dram_.read(now, absent * (1 + buffer.run_cost), hash_of(~key_of(request)), buffer.rows);
  return {later(sent, now + for_banks) + buffer.dram_latency, for_banks + buffer.dram_latency};
}

Reply MemorySystem::fill_l2(Cycles now, const Request& request, bool stray, Traffic& traffic) {
  if (!l3_) return fill_from_dram(now, request, stray, traffic);
  const TileKey key = key_of(request);
  const std::uint32_t hash = hash_of(key);
  traffic.read.beyond_l2 += request.bytes * request.weight;
  Reply reply{l3_->slices.serve(now, request.bytes, hash) + l3_->latency, l3_->latency};
  const auto [line, hit] = l3_->tags.touch(key, hash, request.bytes * request.weight);
  if (!hit) {
    reply = slower(reply, fill_from_dram(now, request, false, traffic));
    line.ready = reply.arrival;
  }
  return {later(reply.arrival, line.ready), reply.latency};
}

Reply MemorySystem::read(Cycles now, const Request& request, Traffic& traffic) {
  Level& l2 = l2_[l2_.size() == 1 ? 0 : request.die];
  const TileKey key = key_of(request);
  const std::uint32_t hash = hash_of(key);
  traffic.read.l2 += request.own_bytes * request.weight;
  // A cached table is one sector here, whose slice would seem to serve every block's entry.
  if (request.bytes <= sector && buffers_[request.buffer].share == 1)
    return {now + l2.latency, l2.latency};
  Reply reply{l2.slices.serve(now, request.own_bytes * request.l2_cost, hash,
                              buffers_[request.buffer].rows) +
                  l2.latency,
              l2.latency};
  if (BufferState& buffer = buffers_[request.buffer]; buffer.crowded_cost > CyclesPerByte(0)) {
    buffer.slices_free = later(buffer.slices_free, now) + request.own_bytes * buffer.crowded_cost;
    reply.arrival = later(reply.arrival, buffer.slices_free + l2.latency);
  }
  if (strays(request)) {
    // Its copy of the tile is gone again before another block could use it.
    Request own = request;
    own.bytes = request.own_bytes;
    reply = slower(reply, fill_l2(now, own, true, traffic));
    const Cycles crossed = cross(now, own, own.bytes, traffic.read) + reply.latency;
    return {later(reply.arrival, crossed), reply.latency};
  }
  const auto [line, hit] = l2.tags.touch(key, hash, request.bytes * request.weight);
  if (!hit) {
    reply = slower(reply, fill_l2(now, request, false, traffic));
    line.ready = reply.arrival;
  }
  // Each part keeps a copy of the far lines that its SMs read, also from an earlier launch.
  if (const std::uint64_t own = std::uint64_t{1} << request.part;
      far_share_ > 0 && (line.holders & own) == 0) {
    line.holders |= own;
    const Bytes fresh = request.bytes * (1 - buffers_[request.buffer].share);
    reply.arrival = later(reply.arrival, cross(now, request, fresh, traffic.read) + reply.latency);
  }
  // A hit on a tile that is still on its way waits for it.
  return {later(reply.arrival, line.ready), reply.latency};
}

Cycles MemorySystem::write(Cycles now, const Request& request, Traffic& traffic) {
  Level& l2 = l2_[l2_.size() == 1 ? 0 : request.die];
  const TileKey key = key_of(request);
  const std::uint32_t hash = hash_of(key);
  const Bytes weighted = request.bytes * request.weight;
  // Whether this write dirties the tile. One that is dirty already costs no further write-back.
  const auto dirties = [&](Level& level) {
    return !std::exchange(level.tags.touch(key, hash, weighted).line.dirty, true);
  };

  traffic.written.l2 += weighted;
  Cycles accepted =
      l2.slices.serve(now, request.bytes * request.l2_cost, hash, buffers_[request.buffer].rows);
  if (far_share_ > 0)
    accepted = later(accepted, cross(now, request, request.bytes, traffic.written));
  bool goes_on = dirties(l2);
  if (goes_on && l3_) {
    traffic.written.beyond_l2 += weighted;
    accepted = later(accepted, l3_->slices.serve(now, request.bytes, hash));
    goes_on = dirties(*l3_);
  }
  if (const Bytes absent = goes_on ? absent_bytes(request) : Bytes(0); absent > Bytes(0)) {
    traffic.written.dram += absent * request.weight;
    if (!l3_) traffic.written.beyond_l2 += absent * request.weight;
    accepted = later(accepted, dram_.write(now, absent));
  }
  return accepted + l2.latency;
}

}  // namespace rooftile::gpu
