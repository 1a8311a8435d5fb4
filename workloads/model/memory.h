#pragma once

#include <string_view>
#include <vector>

#include "base/core/units.h"

namespace rooftile {

// What one GPU holds at its peak.
struct MemoryUse {
  struct Category {
    std::string_view name;
    Bytes size;
  };
  std::vector<Category> categories;
  Bytes on_host;  // offloaded, and not part of the total
  // What is taken beside the tensors, and is not part of the total either.
  std::vector<Category> overheads;

  [[nodiscard]] static Bytes sum_of(const std::vector<Category>& parts) {
    Bytes sum;
    for (const Category& part : parts) sum += part.size;
    return sum;
  }
  [[nodiscard]] Bytes total() const { return sum_of(categories); }
  [[nodiscard]] Bytes needed() const { return total() + sum_of(overheads); }
};

}  // namespace rooftile
