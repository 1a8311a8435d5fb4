#include "sim/serving/static_batch.h"

#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

// One prompt for each of `prompts` copies of attention, `rounds` times over.
Seconds run_in_chunks(const Deployment& deployment, Count prompts, Count tokens, Count rounds,
                      bool is_last, PassTimer& timer) {
  const Count chunk = deployment.software.max_batched_tokens;
  Seconds total;
  for (Count start = 0; start < tokens && rounds > 0;) {
    const Count piece = std::min(tokens - start, chunk * deployment.layout.pp);
    Batch pass;
    // A short last pass still has a chunk for each stage, as the next prompt's would fill it.
    pass.add_prompts(as_double(prompts), as_double(start), as_double(piece),
                     is_last ? ceil_div(piece, chunk) : std::min(piece, deployment.layout.pp));
    start += piece;
    total += timer.run(pass, as_double(rounds), is_last && start == tokens) * rounds;
  }
  return total;
}

}  // namespace

Seconds run_static_prefill(const Deployment& deployment, const StaticBatch& batch,
                           PassTimer& timer) {
  const Serving& software = deployment.software;
  if (deployment.layout.pp > 1 && software.chunked_prefill &&
      batch.input_tokens > software.max_batched_tokens) {
    const Count copies = deployment.layout.attention_dp;
    const Count rounds = (batch.requests - 1) / copies;
    return timer.set_up_call() +
           run_in_chunks(deployment, copies, batch.input_tokens, rounds, false, timer) +
           run_in_chunks(deployment, batch.requests - rounds * copies, batch.input_tokens, 1, true,
                         timer);
  }
  const Count full = std::max<Count>(1, software.max_batched_tokens / batch.input_tokens) *
                     deployment.layout.attention_dp * deployment.layout.pp;
  Seconds total = timer.set_up_call();
  const Count before_last = (batch.requests - 1) / full;
  const auto pass_of = [&](Count prompts) {
    Batch pass;
    pass.add_prompts(as_double(prompts), 0, as_double(batch.input_tokens));
    return pass;
  };
  if (before_last > 0) total += timer.run(pass_of(full), as_double(before_last)) * before_last;
  return total + timer.run(pass_of(batch.requests - before_last * full), 1, true);
}

Seconds run_static_decode(const Deployment& deployment, const StaticBatch& batch, PassTimer& timer,
                          TokenGaps* gaps) {
  const double yield = deployment.speculation.tokens_per_pass();
  double context = as_double(batch.input_tokens + 1);
  Seconds total;
  for (double left = std::ceil(as_double(batch.output_tokens - 1) / yield); left > 0;) {
    const double passes = std::min(left, std::ceil(most_growth * context / yield));
    const Seconds each =
        timer.run({as_double(batch.requests), context + yield * (passes - 1) / 2}, passes);
    total += each * passes;
    if (gaps != nullptr) gaps->add(each, passes);
    context += yield * passes;
    left -= passes;
  }
  return total;
}

}  // namespace rooftile
