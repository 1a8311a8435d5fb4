#pragma once

#include <optional>
#include <vector>

#include "workloads/layers/pass.h"
#include "workloads/pipeline/pipeline.h"

namespace rooftile {

struct TrainingJob {
  Layout layout;
  Precision precision;
  Count seq = 1;
  Count micro_batch = 1;
  Count micro_batches = 1;  // on each replica, per optimizer step
  Count zero = 1;
  bool sequence_parallel = false;
  bool flash = true;
  Recompute recompute = Recompute::none;
  Training software;
  const PipelineSchedule* schedule = &one_forward_one_backward();
  Count vpp = 1;
  std::vector<Count> chunk_layers;  // empty for the stack's own division
  ContextMethod context_method = ContextMethod::ring;
  Count zero_group = 0;  // 0 for all
  bool offloads_optimizer = false;
  bool offloads_activations = false;
  Count lora_rank = 0;
  Routing routing{Routing::Kind::balanced};
  Count expert_groups = 1;
  Count groups_per_token = 1;
  bool fuses_experts = false;  // into grouped kernels, for which the host need not wait
  bool overlaps_experts = false;
  Count predictors = 0;  // multi-token prediction modules
  bool muon = false;
  DType moment_dtype = DType::fp32;
  Count wide_layers = 0;
  bool qlora = false;

  [[nodiscard]] double tokens_per_step() const {
    return product(seq, micro_batch, micro_batches, layout.copies);
  }
  [[nodiscard]] Pipeline pipeline() const {
    return {layout.pp, vpp, micro_batches, overlaps_experts && !shards_gradients()};
  }
  [[nodiscard]] bool overlaps_sends() const {
    return software.overlap_pipeline || (software.overlap_interleaved && vpp > 1);
  }
  // The parts of the model on a stage, in the order of its chunks; and the stages that hold a part.
  [[nodiscard]] std::vector<Count> parts_on(Count stage) const;
  [[nodiscard]] std::vector<Count> stages_with(Count part) const;
  [[nodiscard]] Count stage_gpus() const { return layout.tp * layout.cp * layout.copies; }
  // Sharded gradients are reduced after every micro-batch.
  [[nodiscard]] bool shards_gradients() const {
    return zero == 3 || (zero == 2 && !software.defers_reduction);
  }
  // Whether a product adds its weight gradient to earlier ones.
  [[nodiscard]] bool accumulates() const {
    return (micro_batches > 1 && !shards_gradients()) || gradient_dtype() != precision.result;
  }
  [[nodiscard]] DType gradient_dtype() const;
  [[nodiscard]] DType reduction_dtype() const;
};

// Parameters of one rank, and the ranks that hold the same ones.
struct ParameterSet {
  Count held = 0;
  Count trained = 0;
  Count holders = 1;
  Count stride = 1;   // between them
  Count sharers = 1;  // of the holders, those that ZeRO shards over
  Bytes size;         // of those that are held
  Bytes sent;         // in an all-gather of their weights
};

// The embedding, a layer or the head with its loss, for one micro-batch on one rank.
struct TrainingBlock {
  std::optional<Layer> layer;
  Precision precision;
  std::array<Dataflow, 3> graphs;  // in the order of Direction
  // A forward pass with another micro-batch's whole backward pass, if they hide each other's
  // traffic.
  Dataflow paired;
  std::array<ParameterSet, 2> parameters;  // the dense ones, and the experts'
  std::vector<Matrix> matrices;
  Bytes kept;      // activations saved for the backward pass
  Bytes peak;      // of its activations and their gradients, `kept` included
  Bytes deferred;  // what the backward pass leaves for a later step of weight gradients
  Bytes largest;   // of its activations
};

inline constexpr std::size_t embedding_block = 0;
inline constexpr std::size_t head_block = 1;

struct TrainingPlan {
  std::vector<TrainingBlock> blocks;            // the distinct ones: embedding, head, layers
  std::vector<std::vector<std::size_t>> parts;  // the blocks of each part of the model
  Bytes boundary;        // the activations that one rank sends to the next part
  Bytes tied_gradients;  // of the embeddings that two stages both hold
};

// The model's layers, and then those of the prediction modules that are trained.
std::vector<Layer> trained_layers(const Model& model, Count predictors);
// How many of those each part of the model has.
std::vector<Count> part_layers(const Model& model, const TrainingJob& job);

TrainingPlan plan_training(const Model& model, const TrainingJob& job);
// The same without graphs or activations, which is far quicker.
TrainingPlan plan_parameters(const Model& model, const TrainingJob& job);

// Forward and backward, for the whole model: three times the forward pass's matrix FLOP, or twice
// for the matrices that are frozen.
Flops model_flops_per_token(const Model& model, Count seq, bool frozen = false,
                            Count predictors = 0);

}  // namespace rooftile
