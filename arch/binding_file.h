#pragma once

#include <filesystem>

#include "base/documents/document.h"

namespace rooftile {

// Rewrites the `bindings` of a stack's file, from their short form to the schema's: a lone launch
// goes under `launches`, maps of arguments become lists, and paths no longer start from `folder`.
void expand_bindings(Node& stack, const std::filesystem::path& folder);

}  // namespace rooftile
