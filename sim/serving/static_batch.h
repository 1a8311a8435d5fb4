#pragma once

#include "sim/serving/pass_timer.h"
#include "sim/serving/token_gaps.h"

namespace rooftile {

// One batch of equal requests that move in step, with no limit from the cache.
struct StaticBatch {
  Count requests = 1;
  Count input_tokens = 1;
  Count output_tokens = 1;
};

// As many whole prompts in a pass as max_batched_tokens allows, and at least one. In a pipeline, a
// longer prompt goes in chunks that follow each other.
Seconds run_static_prefill(const Deployment& deployment, const StaticBatch& batch,
                           PassTimer& timer);
Seconds run_static_decode(const Deployment& deployment, const StaticBatch& batch, PassTimer& timer,
                          TokenGaps* gaps = nullptr);

}  // namespace rooftile
