#pragma once

#include <string>
#include <vector>

#include "workloads/model/shard.h"

namespace rooftile {

// One of a checkpoint's linear layers.
struct Module {
  // Its own name, and those of the fused modules that contain it. A pattern may match any of them.
  std::vector<std::string> names;
  double share = 1;  // of the matrix that it is a part of
};

// The modules that make up a matrix of layer `index`, largest first, under their names in Hugging
// Face checkpoints. Expert 0 stands for all, since servers run a layer's experts in one format. The
// layers of a prediction module follow the model's own.
std::vector<Module> modules_of(const Model& model, Count index, const Matrix& matrix);

}  // namespace rooftile
