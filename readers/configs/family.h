#pragma once

#include <string>
#include <vector>

#include "readers/configs/config.h"
#include "workloads/model/model.h"

namespace rooftile {

// What a `model_type` implies without the config saying so.
struct Family {
  std::string_view type;
  // The structure, and any extent that the family has a default for.
  Model defaults;
  Count window = 0;  // the sliding window's default length
  // Every n-th layer has full attention, and the others the sliding window. 0 for no such layers.
  Count full_attention_period = 0;
  // Reads the keys that only this family has, after the common ones.
  void (*read_own_keys)(const Config& config, Model& model) = nullptr;
  // The mixer of every layer, where no key says so. Layers that are only recurrent have no MLP.
  std::optional<Mixer> every_mixer;
};

// The family of a `model_type`, or null if it is unknown.
const Family* find_family(std::string_view type);
std::vector<std::string> family_names();

}  // namespace rooftile
