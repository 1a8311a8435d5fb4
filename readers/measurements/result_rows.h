#pragma once

#include <optional>

#include "readers/measurements/measurements.h"

namespace rooftile {

struct ResultRows {
  CsvTable table;
  std::vector<std::vector<std::string>> warnings;  // for each row
};

// The runs in a benchmark's or a trainer's own file, as a table in Rooftile's names. Flags fill the
// cells that the file leaves empty, and a row that still lacks one has a `problem` that names its
// flag. Returns nothing for any other file.
std::optional<ResultRows> result_rows(std::string_view text, const std::string& file,
                                      const MeasurementOptions& options);

}  // namespace rooftile
