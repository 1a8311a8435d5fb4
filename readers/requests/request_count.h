#pragma once

#include <filesystem>

#include "workloads/serving/requests.h"

namespace rooftile {

// Throws if the file has clearly more than `most` records. It reads a piece at a time, since such a
// trace's table would take a gibibyte. A pipe can be read only once, and is not checked.
void refuse_long_trace(const std::filesystem::path& file, Count most = most_requests);

}  // namespace rooftile
