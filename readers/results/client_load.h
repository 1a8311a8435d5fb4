#pragma once

#include "readers/results/results.h"

// What the benchmarks of servers have in common: the load that a client sent, and what came of it.
namespace rooftile::results {

struct ClientLoad {
  std::optional<double> rate;     // requests a second
  bool is_unlimited = false;      // the rate is infinite
  std::optional<double> clients;  // the most requests in flight
  std::optional<double> completed;
  std::optional<double> failed;
  std::optional<double> served;  // requests a second
  // Means over the completed requests, and their deviations over those means.
  std::optional<double> input_tokens;
  std::optional<double> output_tokens;
  std::optional<double> input_variation;
  std::optional<double> output_variation;
};

// Sets the run's command, load and lengths. A load in `flags` replaces the client's.
void set_load(const ClientLoad& load, const Facts& flags, Run& run);

// Sets the command and the needs of a benchmark of one batch.
void set_static_batch(std::optional<double> requests, Run& run);

std::optional<double> in_milliseconds(std::optional<double> seconds);

}  // namespace rooftile::results
