#pragma once

#include "workloads/layers/sublayer.h"

// The residual stream, and the ways in which layers read it and add to it.
namespace rooftile {

// The weights of whichever of the parts below the model has, in a layer and before the head.
void add_residual_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                          LayerShard& shard);
Count final_mixing_parameters(const Model& model);

// A server fuses a norm `of_residuals` with the residual sum before it.
Value norm(const Pass& pass, const Value& input, bool of_residuals = true);
Value add_residual(const Pass& pass, const Value& residual, Value branch);
// Runs `sublayer` on the normed stream and adds its result. `mixing` names the matrix that gives
// the weights of a model's hyper-connections.
Value with_residual(const LayerPass& pass, std::string_view mixing, const Value& stream,
                    const Tape::Body& sublayer);

// From the embedding to the stream, and from that to the head's normed input.
Value start_stream(const Pass& pass, const Value& embedded);
Value end_stream(const Pass& pass, const Value& stream);

// The projection with which a multi-token prediction module starts.
Value join_embedding(const LayerPass& pass, const Value& stream);
// Gates the layer's own embedding of each token by the stream, and adds it.
Value add_layer_input(const LayerPass& pass, const Value& stream);

}  // namespace rooftile
