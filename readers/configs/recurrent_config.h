#pragma once

#include "readers/configs/layer_lists.h"

namespace rooftile {

// The shape of the recurrent layers that the key `asked_by` says the model has.
RecurrentShape read_recurrent(const Config& config, const Model& model, const Node& asked_by);

}  // namespace rooftile
