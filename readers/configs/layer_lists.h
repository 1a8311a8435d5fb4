#pragma once

#include <set>
#include <string>

#include "readers/configs/config.h"
#include "workloads/model/model.h"

// The limits on a config's sizes, and the ways in which it lists layers.
namespace rooftile {

inline constexpr Count most_heads = 4096;
inline constexpr Count widest_head = 1024;
inline constexpr Count widest_part = 65536;
inline constexpr Count most_layers = 2048;
inline constexpr Count longest_context = Count{1} << 31;

// A list with an entry for each layer, or null. It may be longer, since people shrink a model by
// changing only its number of layers.
const Node* list_of_layers(const Config& config, Config::Keys keys, const Model& model);
// An entry of such a list, as a whole number from `least` to `most`.
Count count_at(const Node& list, Count index, Count most, Count least = 1);

// Layer numbers, from a list or from a string with commas.
class LayerNumbers {
 public:
  LayerNumbers(const Config& config, Config::Keys keys);
  [[nodiscard]] bool contains(Count number) const {
    return numbers_.contains(std::to_string(number));
  }

 private:
  std::set<std::string> numbers_;
};

}  // namespace rooftile
