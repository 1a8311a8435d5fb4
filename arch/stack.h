#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "arch/kernel_library.h"
#include "base/core/dtype.h"
#include "base/core/units.h"

// A software stack. base/schema/stack.proto says what each field means.
namespace rooftile {

namespace schema {
class Stack;
}

struct LaunchCosts {
  Seconds graph;
  Seconds eager;
};

enum class TensorOverlap { none, gradients, products };
enum class Selective { attention, latent, operators };
enum class ExpertOverlap { nowhere, across_nodes, everywhere };

// The layouts that a training stack can run, and what it does where a run does not say.
struct TrainingRules {
  std::vector<std::string> schedules;  // empty for all
  std::vector<Count> zero = {1, 3, 0, 2};
  Count pipelined_zero = 3;
  std::string recompute = "none";
  std::string optimizer_dtype = "fp32";
  ExpertOverlap overlap_experts = ExpertOverlap::nowhere;
  bool trains_predictors = false;
  std::string launcher = "none";
};

struct Training {
  Seconds step_overhead;
  Seconds micro_batch_overhead;
  DType gradient_dtype = DType::fp32;
  DType reduction_dtype = DType::fp32;
  bool overlap_data_parallel = false;
  TensorOverlap overlap_tensor_parallel = TensorOverlap::none;
  bool overlap_pipeline = false;
  double overlap_sms = 0;
  Bytes bucket;
  Count prefetch = 1;
  bool defers_reduction = false;
  bool balances_work = false;
  Selective selective = Selective::attention;
  bool dropout = false;
  bool fuses_accumulation = true;
  bool placeholder_gradients = false;
  bool deduplicates_tokens = false;
  double layer_passes = 0;
  double loss_passes = 0;
  double optimizer_passes = 0;
  bool overlap_interleaved = false;
  bool narrow_dispatch = false;
  bool keeps_narrow_inputs = false;
  bool narrow_weights = false;
  bool forgets_norms = false;  // under selective recomputation
  bool forgets_activation = false;
  Seconds expert_launch;
  double expert_passes = 0;
  double expert_bias_passes = 0;
  double recurrent_passes = 0;
  double lateness = 0;
  Bytes runtime_memory;
  Bytes communicator_memory;
  double fragmentation = 0;
  Count loss_copies = 0;
};

enum class MemoryBase { total, free, all_but_activations };

// Groups of a layer's small kernels that a server can run as one. docs/inference.md lists each
// group's kernels.
enum class Fusion {
  all_reduce_norm,
  qk_norm_rope,
  rope_cache,
  latent_norms,
  block_quantization,
  expert_sum,
  recurrent_inputs,
  index_inputs,
  hyper_connections,
};

// Parts of a layer that a server can run on a second stream.
enum class Overlap { shared_experts, projections };

struct SparseServing {
  bool dense_short_prompts = false;
  bool skips_short_indexer = false;
  bool walks_all_slots = false;
  bool splits_keys = true;
  Count padded_heads = 0;
};

// What must fit the cache for a request to start.
enum class Admission { prompt, whole, expected };

struct MemoryReserve {
  Bytes fixed;
  Bytes per_token;
  Bytes per_gpu;
  Bytes least;
  Bytes for_drafts;
};

struct Serving {
  Seconds step_overhead;
  Seconds sequence_overhead;
  Seconds request_overhead;
  bool schedules_ahead = false;
  Count max_batched_tokens = 8192;
  Count max_sequences = 1024;
  bool chunked_prefill = true;
  bool mixes_batches = true;
  Admission admission = Admission::prompt;
  Count page_tokens = 1;
  double memory_fraction = 1;
  MemoryBase memory_fraction_of = MemoryBase::total;
  Bytes runtime_memory;
  Bytes communicator_memory;
  Bytes uncounted_memory;
  double sampler_copies = 0;
  Bytes slot_memory;
  Seconds call_overhead;
  bool prefix_caching = true;
  Count max_graph_tokens = 0;
  bool fuses_quantization = false;
  double sampling_passes = 0;
  bool narrows_mxfp4_inputs = false;
  std::set<Fusion> fuses;
  std::set<Overlap> overlaps;
  Seconds kernel_overhead;
  Seconds draft_overhead;
  Count balance_passes = 0;
  Count poll_passes = 1;
  SparseServing sparse;
  Count offline_batched_tokens = 8192;
  Count max_piecewise_tokens = 0;
  double uncompiled_operators = 0;
  std::optional<MemoryReserve> reserve;  // from which memory_fraction follows
};

struct Stack {
  std::string name;
  LaunchCosts launch;
  KernelLibrary kernels;
  Training training;
  TrainingRules training_rules;
  Serving serving;
};

// What a stack's `when` can ask about the device that it runs on.
struct DeviceFacts {
  std::string instruction;  // its first matrix instruction
  std::string target;       // what code is compiled for
  Bytes memory;
};

Stack make_stack(const schema::Stack& stack, const DeviceFacts& device, KernelLibrary kernels);

}  // namespace rooftile
