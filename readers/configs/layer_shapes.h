#pragma once

#include "readers/configs/layer_lists.h"

namespace rooftile {

// Reads how single layers differ from the model: in heads, in MLP width, and in where they get
// their keys. The layers must have their mixers and windows already.
void read_layer_shapes(const Config& config, Model& model);

}  // namespace rooftile
