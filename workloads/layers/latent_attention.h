#pragma once

#include "workloads/layers/sublayer.h"

// The parts of latent attention that its sparse kinds have too.
namespace rooftile {

// From normed tokens to the normed latent rows of the queries and of the keys and values.
Value latent_rows(const LayerPass& pass, const Value& input);
// The rotated queries of this rank's heads. `low` is the result of `latent_rows`.
Value latent_queries(const LayerPass& pass, const Value& input, const Value& low);
// From the heads' results to a partial sum, through the gate that `input` gives, if there is one.
Value mix_latent_heads(const LayerPass& pass, const Value& input, const Value& heads);

// Weight absorption: the up-projections are applied to the queries and the results of `rows`
// tokens, so that all heads read the same cached latent row.
Gemm absorbed_keys(const LayerPass& pass, Count rows);
Gemm absorbed_values(const LayerPass& pass, Count rows);

}  // namespace rooftile
