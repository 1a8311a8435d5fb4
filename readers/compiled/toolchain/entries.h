#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/schema/compilation.pb.h"

// The kernels of a PTX module, by their authors' names.
namespace rooftile::compiled {

// Their slots are untyped, and have the PTX's names. An aggregate has one for every 4 bytes, as
// NAME+OFFSET.
std::vector<schema::CompiledEntry> entries_in(std::string_view ptx);

// The symbol as C++ writes it, or itself if it is not mangled.
std::string demangled(const std::string& symbol);

// Those that `wanted` names: by symbol, by signature, or by name, with or without its namespaces
// and template arguments. An exact name hides the others, and an empty one names all.
std::vector<const schema::CompiledEntry*> entries_named(const schema::Compilation& module,
                                                        const std::string& wanted);

// Throws, with the choices, unless there is exactly one.
const schema::CompiledEntry& choose_entry(const schema::Compilation& module,
                                          const std::string& wanted, const std::string& file);

}  // namespace rooftile::compiled
