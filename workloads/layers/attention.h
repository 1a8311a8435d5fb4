#pragma once

#include "workloads/layers/sublayer.h"

// The parts of plain attention that block-sparse attention has too.
namespace rooftile {

// From normed tokens to normed and rotated queries and keys, with the values, in one tensor.
Value project_heads(const LayerPass& pass, const Value& input);
// From the heads' results to a partial sum.
Value mix_heads(const LayerPass& pass, const Value& heads);

}  // namespace rooftile
