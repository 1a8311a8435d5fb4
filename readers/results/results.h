#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "readers/results/facts.h"

// The files that benchmarks, servers and trainers write. docs/result-files.md lists them.
namespace rooftile::results {

inline constexpr std::size_t most_runs = 10'000;

// What a file says of the model. Any part may be missing.
struct StatedModel {
  std::string name;  // such as meta-llama/Llama-3.1-8B-Instruct, or a path on another machine
  Facts shape;       // under the keys of a Hugging Face config
  // The parameters of the model's first `counted_layers` layers and its embeddings, and of its
  // head if these are all the layers. 0 layers stands for all.
  double parameters = 0;
  double counted_layers = 0;
  double counted_experts = 1;  // the share of those layers' experts that the count has
  // Whether `shape` leaves out a part of the layers, and so can only pick a built-in.
  bool is_partial = false;
};

// One measured run.
struct Run {
  Count line = 0;
  Facts columns;   // scenario fields and measured figures, under Rooftile's names
  Facts settings;  // under the tool's names, for which data/columns.yaml has the rules
  StatedModel model;
  // The fields that no default may stand for. Each must come from the file or from a flag.
  std::vector<std::string> needs = {"model", "device", "tp"};
  std::vector<std::string> warnings;
  std::string problem;  // why the run cannot be used; usually empty
};

// The runs of a file in its order, or none if no tool here wrote it. `flags` has the scenario
// fields that the user gave, from which some figures follow. Throws for invalid JSON.
std::vector<Run> read_runs(std::string_view text, const std::string& file, const Facts& flags = {});

// Whether JSON that starts with this text has a key of a benchmark's results.
bool has_result_keys(std::string_view start);

// Throws if `runs` is past the limit.
void check_run_count(std::size_t runs, const std::string& file);

}  // namespace rooftile::results
