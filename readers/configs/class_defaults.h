#pragma once

#include <string_view>

#include "base/documents/document.h"

namespace rooftile {

// The values that transformers' config class of a model_type gives to keys that are left out, as an
// object. A config that is `nested` in a vision model's may be saved without the keys that have
// them. One at the top level always states its main sizes, so those are then not filled in. A type
// with no entry takes that of its `family`, but for the main sizes.
Node class_defaults(std::string_view type, bool nested, std::string_view family = "");

}  // namespace rooftile
