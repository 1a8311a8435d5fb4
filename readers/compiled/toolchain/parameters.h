#pragma once

#include <string>
#include <vector>

#include "readers/compiled/toolchain/argument.h"

namespace rooftile::schema {
class CompiledEntry;
}

namespace rooftile::compiled {

// Fills the arrays and the parameters of `launch` as a driver would, and returns warnings. Refuses
// a missing, unknown or mistyped argument. `scratch` is the memory that the launcher allocates.
std::vector<std::string> lay_out_parameters(const schema::CompiledEntry& entry,
                                            std::vector<Argument> arguments, Bytes scratch,
                                            Launch& launch);

}  // namespace rooftile::compiled
