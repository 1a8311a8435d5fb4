#include "readers/compiled/lowering/streams.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"
#include "sim/kernel/reuse.h"

namespace rooftile::compiled {
namespace {

constexpr std::size_t most_buffers = 250;
constexpr double widest_access = 16;
// As many as are traced of any other loop, which may have touched the same bytes.
constexpr Count measured_steps = 8;
constexpr double least_alignment = 1e-3;
// Blocks that read an array up to so many times over are taken to overlap at their edges, which
// neighbours read at about the same time.
constexpr double edge_overlap = 2.5;

// Blocks that share tiles touch those of the longest loop among them. This is the mean of that.
double distinct_steps(const gpu::Grid& grid, const std::bitset<gpu::grid_rank>& shared) {
  constexpr Count sampled_blocks = 8192;
  if (grid.steps.listed.empty()) return as_double(grid.summarize_steps().longest);
  std::map<gpu::BlockIndex, Count> longest;
  const Count period = std::min(grid.blocks(), grid.steps.period);
  for (Count i = 0; i < std::min(period, sampled_blocks); ++i) {
    gpu::Block block = grid.block_at(period <= sampled_blocks ? i : scattered(i, period));
    for (std::size_t axis = 0; axis < gpu::grid_rank; ++axis)
      block.index.at(axis) *= shared[axis] ? 0 : 1;
    longest[block.index] = std::max(longest[block.index], block.steps());
  }
  double steps = 0;
  for (const auto& [index, own] : longest) steps += ratio(own, std::ssize(longest));
  return steps;
}

auto shape_of(const gpu::Buffer& b) {
  return std::tie(b.name, b.tile, b.alignment, b.run, b.row, b.pitch, b.atomic, b.through_l1);
}

}  // namespace

Streams::Streams(const Kernel& kernel, const Trace& trace, const BlockOrder& order,
                 gpu::TileProgram& program)
    : kernel_(kernel), order_(order), program_(program) {
  for (const std::vector<Event>& events : trace.roles) {
    for (const Event& event : events) {
      if (!event.transfer || event.tile > 0 || event.step >= measured_steps) continue;
      Mean& mean = means_[event.key];
      mean.asked += event.transfer->asked;
      mean.fresh += event.transfer->fresh;
      mean.refetched += event.transfer->refetched;
      ++mean.steps;
      mean.addresses.push_back(event.transfer->address);
    }
  }
  for (const gpu::Grid& grid : program.grids)
    longest_loop_ = std::max(longest_loop_, grid.summarize_steps().longest);
  for (const auto& [key, mean] : means_)
    of_block_ +=
        mean.asked / mean.steps * as_double(key.section == Section::loop ? longest_loop_ : 1);
}

Pattern Streams::pattern_of(const Family& family) const {
  auto found = order_.patterns.find(family);
  // One that no probe came to is taken to follow the array's other accesses.
  if (found == order_.patterns.end()) {
    found = std::ranges::find_if(order_.patterns, [&](const auto& other) {
      return other.first.array == family.array && other.first.writes == family.writes;
    });
  }
  return found != order_.patterns.end() ? found->second : Pattern();
}

Streams::Key Streams::key_of(const Event& event) const {
  const Transfer& own = *event.transfer;
  return {own.family.array, own.kind, own.in_bulk, pattern_of(own.family).shared.to_ulong(),
          own.multicast};
}

Bytes Streams::asked(const Event& event) const {
  const Mean& mean = means_.at(event.key);
  return mean.asked / mean.steps;
}

// How many neighbouring blocks touch the same bytes in tiles that are not the same: those that
// share a sector or a row, and those whose loops run over the same steps, as under a sliding
// window.
double Streams::overlap(const Event& event, const gpu::Buffer& buffer) const {
  const Count delta = pattern_of(event.transfer->family).delta;
  if (delta == 0) return 1;
  const Bytes row = buffer.row > Bytes(0) ? buffer.row : Bytes(sector_bytes);
  if (Bytes(as_double(delta)) < row) return row / Bytes(as_double(delta));
  const std::vector<Word>& addresses = means_.at(event.key).addresses;
  const Count step =
      addresses.size() > 1 ? std::abs(static_cast<Count>(addresses[1] - addresses[0])) : 0;
  return step > 0 && delta % step == 0
             ? std::max(1.0, product(step, longest_loop_) / as_double(delta))
             : 1;
}

// The distinct tiles of one instruction. A further grid adds some only where it lies beyond the
// first.
double Streams::tiles_of(const Use& use) const {
  double total = 0;
  for (const gpu::Grid& grid : program_.grids) {
    double distinct = 1;
    bool is_new = &grid == &program_.grids.front();
    for (std::size_t axis = 0; axis < gpu::grid_rank; ++axis) {
      if (use.shared[axis]) continue;
      distinct *= as_double(grid.extent.at(axis));
      is_new |= grid.origin.at(axis) > 0;
    }
    if (is_new) total += distinct * (use.in_loop ? distinct_steps(grid, use.shared) : 1);
  }
  return total;
}

// The engine samples a grid's first waves, and would never see a tile being found again many waves
// later. Where the cache keeps it that long, each of its readers gets an even part of the one miss.
void Streams::spread_late_reuse(Use& use) const {
  const gpu::Grid& grid = program_.grids.front();
  const Device& device = kernel_.device;
  if (grid.band < grid.extent[0] || program_.grids.size() > 1) return;
  double between = 1;
  for (std::size_t axis = 0; axis < gpu::grid_rank; between *= as_double(grid.extent.at(axis++))) {
    if (!use.shared[axis] || between < product(device.sm.count, device.sm.max_blocks) / 4 ||
        of_block_ * between > device.last_cache().capacity)
      continue;
    use.shared.reset(axis);
    use.fresh /= as_double(grid.extent.at(axis));
  }
}

// Instructions whose tiles are alike share a buffer, in which each has tiles of its own.
gpu::TileAddress Streams::address_in(gpu::Buffer buffer, Use use) {
  std::size_t index = 0;
  const auto is_alike = [&] {
    const Use& other = uses_[index];
    return shape_of(program_.buffers[index]) == shape_of(buffer) &&
           std::tie(other.writes, other.shared, other.in_loop, other.fresh, other.refetched) ==
               std::tie(use.writes, use.shared, use.in_loop, use.fresh, use.refetched);
  };
  while (index < uses_.size() && !is_alike()) ++index;
  if (index == most_buffers) {
    throw InputError(kernel_.listing.entry,
                     fmt::format("has over {} kinds of tile, which is the limit", most_buffers));
  }
  if (index == uses_.size()) {
    program_.add_buffer(std::move(buffer));
    uses_.push_back(use);
  }
  gpu::TileAddress tile{.buffer = static_cast<int>(index), .step_stride = use.in_loop ? 1 : 0};
  Count tiles = use.in_loop ? longest_loop_ : 1;
  for (std::size_t axis = 0; axis < gpu::grid_rank; ++axis) {
    Count extent = 1;
    for (const gpu::Grid& grid : program_.grids)
      extent = std::max(extent, grid.origin.at(axis) + grid.extent.at(axis));
    if (use.shared[axis]) continue;
    tile.stride.at(axis) = tiles;
    tiles *= extent;
  }
  tile.offset = tiles * uses_[index].instructions++;
  return tile;
}

gpu::Instruction Streams::instruction(const Events& events, double scale, bool whole_steps) {
  const Device& device = kernel_.device;
  const Event& first = *events.front();
  const Transfer& transfer = *first.transfer;
  const Pattern pattern = pattern_of(transfer.family);
  Bytes asked;
  Bytes fresh;
  Bytes refetched;

  double lines = 0;
  std::vector<Word> sectors;
  for (const Event* event : events) {
    const Mean& mean = means_.at(event->key);
    const double times = (whole_steps ? event->stretch : event->weight) * scale *
                         pattern_of(event->transfer->family).filled;
    asked += mean.asked * (times / mean.steps);
    fresh += mean.fresh * (times / mean.steps);
    refetched += mean.refetched * (times / mean.steps);
    lines += event->transfer->lines * times;
    sectors.insert(sectors.end(), event->transfer->sectors.begin(), event->transfer->sectors.end());
  }
  if (asked < Bytes(1e-3)) return gpu::shared(device.l2.line * lines);
  const Rows rows = transfer.in_bulk ? transfer.rows : rows_of(std::move(sectors));
  const bool copies = transfer.kind == Access::Kind::copy;
  gpu::Buffer buffer{.name = kernel_.launch.arrays[transfer.family.array].name,
                     .tile = asked * as_double(transfer.multicast),
                     .row = rows.row,
                     .pitch = rows.pitch,
                     .atomic = transfer.kind == Access::Kind::atomic,
                     .through_l1 = transfer.through_l1};
  if (!transfer.in_bulk) {
    buffer.alignment =
        std::clamp(copies ? transfer.width / widest_access : asked / (device.l2.line * lines),
                   least_alignment, 1.0);
  }
  // DRAM gives whole lines where the neighbouring blocks read the rest of each at the same time.
  if (rows.row > Bytes(0) && !transfer.family.writes) {
    const bool adjoins = pattern.delta > 0 && Bytes(as_double(pattern.delta)) <= rows.row;
    buffer.run = adjoins ? std::max(rows.row, device.l2.line) : rows.row;
  }

  Use use{.array = transfer.family.array,
          .writes = transfer.family.writes,
          .shared = pattern.shared,
          .in_loop = first.key.section == Section::loop,
          .fresh = fresh / asked / overlap(first, buffer),
          .refetched = refetched / asked};
  if (!buffer.atomic) spread_late_reuse(use);
  gpu::TileAddress tile = address_in(std::move(buffer), use);
  tile.multicast = transfer.multicast;
  return use.writes ? gpu::store(tile) : copies ? gpu::copy(tile) : gpu::load(tile);
}

gpu::TileAddress Streams::spill(Bytes bytes) {
  return address_in({.name = "spills", .tile = bytes, .through_l1 = true}, {.fresh = 0});
}

void Streams::finish() {
  const Device& device = kernel_.device;
  std::map<std::pair<std::size_t, bool>, Bytes> touched;
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    const Use& use = uses_[index];
    gpu::Buffer& buffer = program_.buffers[index];
    buffer.size = buffer.tile * std::max(1.0, tiles_of(use)) * as_double(use.instructions);
    if (use.array) touched[{*use.array, use.writes}] += buffer.size * use.fresh;
  }
  Bytes distinct;
  for (const auto& [key, bytes] : touched)
    distinct += std::min(bytes, kernel_.launch.arrays[key.first].size);
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    const Use& use = uses_[index];
    double missed = use.fresh;
    if (use.array) {
      // What is touched beyond an array's size is touched again, and may still be in the cache.
      const Array& array = kernel_.launch.arrays[*use.array];
      const double times = std::max(
          1.0, touched[{*use.array, use.writes}] / std::max(array.size, Bytes(sector_bytes)));
      const double kept =
          times <= edge_overlap ? 1 : std::min(1.0, device.last_cache().capacity / array.size);
      const double cached = kernel_.launch.warm
                                ? kernel::surviving_share(distinct, device.lasting_cache())
                                : array.resident;
      missed *= (1 - cached + (times - 1) * (1 - kept)) / times;
    }
    gpu::Buffer& buffer = program_.buffers[index];
    buffer.resident = std::clamp(1 - missed - use.refetched, 0.0, 1.0);
    // Atomics crowd the slices that their few distinct bytes lie in.
    if (const Bytes own = buffer.size * use.fresh;
        buffer.atomic && own < device.l2.interleave * device.l2.slices) {
      buffer.size = std::max(own, gpu::sector);
      buffer.resident = 0;
    }
  }
}

}  // namespace rooftile::compiled
