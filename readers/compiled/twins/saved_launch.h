#pragma once

#include <string>
#include <vector>

#include "base/schema/twins.pb.h"
#include "readers/compiled/launch.h"

namespace rooftile::compiled {

// A twin's launches, for a cold cache. Each has all of its arrays. Errors name `place`.
std::vector<Launch> launches_of(const schema::SavedTwin& twin, const std::string& place);

}  // namespace rooftile::compiled
