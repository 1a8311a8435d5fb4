#pragma once

#include <filesystem>

#include "readers/results/results.h"

namespace rooftile::results {

struct ModelMatch {
  // For a scenario's `model`: a name, a path, or a config in braces. Empty if nothing fits.
  std::string model;
  std::string problem;  // why the stated shape gives no model, if it does not
};

// Finds the model by its stated shape if there is one, and else by its name or its size. A config
// of that very name comes before one of `models_folder`, and that before a built-in.
ModelMatch match_model(const StatedModel& stated, const std::filesystem::path& models_folder);

// The dtype in a checkpoint's name, such as fp8 in Llama-3.3-70B-Instruct-FP8-dynamic; or "".
std::string format_in_name(const std::string& name);

}  // namespace rooftile::results
