#pragma once

#include "readers/configs/family.h"
#include "readers/configs/layer_lists.h"

// What a config says of its layers, going by the keys that are present.
namespace rooftile {

bool has_latent_attention(const Config& config);

// Gives each of the model's layers its mixer, window and feed-forward part, and reads their shapes.
void read_layers(const Config& config, const Family& family, Model& model);
// Reads the multi-token prediction modules, once the model's own layers are final.
void read_predictors(const Config& config, Model& model);

}  // namespace rooftile
