#pragma once

#include "base/schema/compilation.pb.h"
#include "readers/compiled/toolchain/dwarf.h"

namespace rooftile::compiled {

// Replaces the untyped slots of a CUDA kernel by those that the debugging information describes:
// one for each number, pointer and CUtensorMap, named as C++ reaches it, such as p.tiles[1].rows.
// Throws InputError, and leaves the entry as it was, if that does not describe it.
void name_parameters(const dwarf::Entries& info, schema::CompiledEntry& entry);

}  // namespace rooftile::compiled
