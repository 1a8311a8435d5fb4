#pragma once

#include "readers/configs/layer_lists.h"

namespace rooftile {

// Makes the attention layers sparse where the config says so, and reads their indexer's shape.
void read_sparse_attention(const Config& config, Model& model);

}  // namespace rooftile
