#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "readers/measurements/card.h"
#include "readers/measurements/measurements.h"
#include "readers/measurements/micro.h"
#include "readers/measurements/ncu.h"

// Everything that `validate` and `calibrate` are given about real GPUs.
namespace rooftile {

struct Profile {
  std::string file;
  std::vector<NcuLaunch> launches;

  // Whether the file says what its kernels compute.
  [[nodiscard]] bool describes_kernels() const {
    return !launches.empty() && launches.front().scenario.has_op();
  }
};

struct Evidence {
  std::vector<Measurement> rows;
  std::vector<MicroRow> micro;
  std::vector<Card> cards;
  std::vector<Profile> profiles;
  // The files read, each named from the last component of the path that the user gave.
  std::vector<std::string> files;
  std::vector<std::string> notes;
  // A note for each table that has unused columns, which names them.
  std::vector<std::string> unused_columns;
};

// Reads tables, logs, results and Nsight Compute profiles, and the microbenchmarks and
// properties.json beside them. A row whose device is a driver's card name gets the matching
// built-in, or else an error.
Evidence read_evidence(const std::vector<std::filesystem::path>& paths,
                       const MeasurementOptions& options = {});

// The published measurements that are built in from data/measurements.
Evidence shipped_evidence(const schema::Scenario& overrides = {});

// The built-in or the file that a row's `device` stands for, by its card's name if need be; or "".
std::string description_of(const std::string& device, const std::vector<Card>& cards);

}  // namespace rooftile
