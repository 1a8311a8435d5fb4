#pragma once

#include "workloads/model/memory.h"
#include "workloads/serving/inference.h"

namespace rooftile {

// What one sequence takes of the KV cache on the fullest GPU.
struct CacheShape {
  Bytes per_token;           // in the full-attention layers
  Bytes per_windowed_token;  // in the sliding-window layers; `window` is their longest
  Count window = 0;
  Bytes state;  // of the recurrent layers and the compressors
  Count page = 1;

  [[nodiscard]] Bytes exactly(Count tokens) const;
  [[nodiscard]] Bytes in_pages(Count tokens) const { return exactly(round_up(tokens, page)); }
};

// One replica's fullest GPU.
struct ServerMemory {
  Bytes weights;  // that stay on the GPU
  Bytes offloaded;
  Bytes activations;
  Bytes cache_budget;  // can be negative
  CacheShape cache;

  // The memory in use with `cached` bytes of KV cache, and the most that the stack allows.
  [[nodiscard]] MemoryUse use(Bytes cached) const;
  [[nodiscard]] Bytes allowed() const { return weights + activations + cache_budget; }
};

// What the stack lets the KV cache take of `capacity`, beside a stage's weights and activations.
// Can be negative.
Bytes cache_budget(const Deployment& deployment, Bytes capacity, const ServerMemory& stage);

// The load that a server must have room for.
struct Room {
  Count pass_tokens = 1;  // with `tokens`, it matters only where prompts are not cut into chunks
  Count sequences = 1;
  Count tokens = 1;
  Count wanted_sequences = 1;  // that offloading leaves room for, if that is more
  Count slots = 0;             // the most sequences that the scheduler may run, if there is one
  Count shared_tokens = 0;     // at the start of all sequences, which are stored once
};

ServerMemory server_memory(const Model& model, const Deployment& deployment, const Room& room,
                           Bytes capacity);

}  // namespace rooftile
