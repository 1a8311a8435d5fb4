#pragma once

#include <span>
#include <string>

#include "base/documents/document.h"

namespace rooftile::kernel {

// A program's file without its `parameters`, and with a number in the place of each expression.
// Each of `arguments` is a NAME=VALUE that replaces a parameter's default.
Node with_parameters_applied(const Node& root, std::span<const std::string> arguments);

}  // namespace rooftile::kernel
