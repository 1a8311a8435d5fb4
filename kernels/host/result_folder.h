#pragma once

#include <string>

#include "kernels/host/properties.h"
#include "kernels/host/rows.h"

namespace rooftile::measure {

/// Adds results to a folder, and never removes any. Every failure is a UsageError.
class ResultFolder {
 public:
  ResultFolder(std::string path, std::string device);

  /// The row and its twin are on disk when this returns. A file with other columns is refused.
  void append(const Row& row) const;

  /// A properties.json that says something else is kept, as properties.json.1 and so on.
  void write(const Properties& properties) const;

 private:
  std::string path_;
  std::string device_;
};

}  // namespace rooftile::measure
