// The evaluator's loads, stores and copies.
#include <algorithm>
#include <utility>

#include "readers/compiled/evaluation/evaluator.h"

namespace rooftile::compiled {
namespace {

constexpr Count largest_bulk_tile = 1 << 24;
constexpr double work_of_access = 30;

Count signed_32(Word word) { return static_cast<std::int32_t>(word); }

}  // namespace

Word Evaluator::address(const Access& access, std::size_t warp, std::size_t lane) const {
  const Word sum = value(access.address, warp, lane) + access.offset;
  return access.window != 0 ? in_window(access.window, sum) : sum;
}

Word Evaluator::lanes_in_bounds(const Access& access, std::size_t warp, Word lanes) {
  return lanes_where(access.in_bounds, warp,
                     access.lanes > 0 ? low_bits(lanes, access.lanes) : lanes);
}

BulkTile Evaluator::tile(const BulkCopy& copy, std::size_t warp, std::size_t lane) const {
  const Word global = value(copy.global, warp, lane);
  if (copy.coordinates.empty()) {
    const auto bytes = static_cast<Count>(low_bits(value(copy.bytes, warp, lane), 24));
    return {global, bytes, bytes};
  }
  // A parameter's address may come without its window.
  auto found = memory_.tensor_maps.find(global);
  if (found == memory_.tensor_maps.end())
    found = memory_.tensor_maps.find(global + parameter_window);
  if (found == memory_.tensor_maps.end()) refuse("this copy's tensor map is none of the arguments");
  const TensorMap& map = found->second;
  BulkTile box{map.address, map.element_bytes, map.element_bytes, map.box[0] * map.element_bytes,
               map.strides[1]};
  for (std::size_t axis = 0; axis < copy.coordinates.size(); ++axis) {
    const Count start = signed_32(value(copy.coordinates[axis], warp, lane));
    const Count size = map.box.at(axis);
    if (size < 1 || size > largest_bulk_tile / std::max<Count>(1, box.bytes))
      refuse("this copy's box is empty or too large");
    box.address += static_cast<Word>(start) *
                   static_cast<Word>(axis == 0 ? map.element_bytes : map.strides.at(axis));
    box.bytes *= size;
    box.inside *= std::clamp<Count>(
        std::min(start + size, map.extents.at(axis)) - std::max<Count>(start, 0), 0, size);
  }
  for (std::size_t axis = 1; axis + 1 < copy.coordinates.size() && map.box.at(axis) == 1; ++axis)
    box.pitch = map.strides.at(axis + 1);
  return box;
}

void Evaluator::load(const Access& access, std::size_t warp, Word lanes) {
  const Word inside = lanes_where(access.in_bounds, warp, lanes);
  const WarpValues addresses = read(access.address, warp);
  const bool alike = !addresses.varies() && inside == lanes && access.window != local_window;
  const int part =
      std::max(1, access.bytes / static_cast<int>(std::max<std::size_t>(1, access.data.size())));
  // The address may be in one of the registers that are filled.
  std::array<Word, widest_warp> from{};
  each_bit(alike ? 1 : inside, [&](std::size_t lane) {
    from.at(lane) = is_unknown(addresses[lane]) ? addresses[lane] : address(access, warp, lane);
  });
  for (std::size_t index = 0; index < access.data.size(); ++index) {
    std::array<Word, widest_warp> values{};
    each_bit(alike ? 1 : inside, [&](std::size_t lane) {
      // The lanes of a matrix get each other's bytes, which are not followed.
      values.at(lane) =
          is_unknown(from.at(lane))
              ? from.at(lane)
              : memory_.load(from.at(lane) + index * part, access.lanes > 0 ? 16 : part,
                             warp * warp_size_ + lane, statement_);
    });
    registers_.write(access.data[index].reg, warp, lanes, {values.data(), alike ? 0U : 1U});
    work_ += alike ? 2 : work_of_access;
  }
}

void Evaluator::store(const Access& access, std::size_t warp, Word lanes) {
  const bool copies = access.kind == Access::Kind::copy;
  const bool has_values = access.kind == Access::Kind::store && !access.data.empty();
  const int parts = copies       ? std::max(1, access.bytes / 4)
                    : has_values ? static_cast<int>(access.data.size())
                                 : 1;
  const int part = access.bytes / parts;
  const Word inside = lanes_in_bounds(access, warp, lanes);
  each_bit(copies ? lanes : inside, [&](std::size_t lane) {
    const std::size_t thread = warp * warp_size_ + lane;
    const bool reads = copies && (inside >> lane & 1) != 0;
    const Word from = reads ? address(access, warp, lane) : 0;
    const Word to = copies ? in_window(shared_window, value(access.destination, warp, lane))
                           : address(access, warp, lane);
    for (int index = 0; index < parts; ++index) {
      const Word offset = static_cast<Word>(index) * part;
      const Word word = reads        ? memory_.load(from + offset, part, thread, statement_)
                        : has_values ? read(access.data[index], warp)[lane]
                        : copies     ? 0
                                     : Unknown{statement_}.word();
      memory_.store(to + offset, part, thread, word);
    }
  });
  work_ += work_of_access * parts;
}

// Only a plain run of bytes keeps its values, since a box may be swizzled.
void Evaluator::copy_in_bulk(const BulkCopy& copy, std::size_t warp, std::size_t lane) {
  const BulkTile from = tile(copy, warp, lane);
  const Word to = in_window(shared_window, value(copy.shared, warp, lane));
  const std::optional<std::size_t> array = memory_.array_at(from.address);
  if (copy.coordinates.empty() && array && !launch_.arrays[*array].values.empty()) {
    for (Word at = 0; std::cmp_less(at, from.bytes); at += 4)
      memory_.store(to + at, 4, 0, memory_.load(from.address + at, 4, 0, statement_));
  } else {
    memory_.store(to, static_cast<int>(from.bytes), 0, Unknown{statement_, array}.word());
  }
  work_ += as_double(from.bytes) / 256;
}

void Evaluator::edit_map(const MapEdit& edit, std::size_t warp, std::size_t lane) {
  using Field = MapEdit::Field;
  // One that is being built lies in shared memory, and may be named with that window or without.
  const auto key = [](Word address) {
    return window_of(address) == shared_window ? low_bits(address, 24) : address;
  };
  const Word given = value(edit.value, warp, lane);
  TensorMap& map = memory_.tensor_maps[key(value(edit.map, warp, lane))];
  switch (edit.field) {
    case Field::whole:
      map = memory_.tensor_maps[key(given)];
      break;
    case Field::address:
      map.address = given;
      break;
    case Field::rank:
      break;
    case Field::element:
      map.element_bytes = static_cast<int>(given);
      break;
    case Field::extent:
      map.extents.at(edit.dimension) = signed_32(given);
      break;
    case Field::stride:
      map.strides.at(edit.dimension) = static_cast<Count>(low_bits(given, window_bits));
      break;
    case Field::box:
      map.box.at(edit.dimension) = signed_32(given);
      break;
  }
}

void Evaluator::act(const Statement& statement, const Threads& threads) {
  each_bit(threads.warps, [&](std::size_t warp) {
    const Word lanes = threads.lanes[warp];
    if (const auto* access = std::get_if<Access>(&statement.effect)) {
      if (access->kind == Access::Kind::prefetch) return;
      if (access->kind != Access::Kind::store) load(*access, warp, lanes);
      if (access->kind != Access::Kind::load) store(*access, warp, lanes);
    } else if (const auto* copy = std::get_if<BulkCopy>(&statement.effect)) {
      each_bit(lanes, [&](std::size_t lane) { copy_in_bulk(*copy, warp, lane); });
    } else if (const auto* edit = std::get_if<MapEdit>(&statement.effect)) {
      edit_map(*edit, warp, std::countr_zero(lanes));
    }
  });
}

}  // namespace rooftile::compiled
