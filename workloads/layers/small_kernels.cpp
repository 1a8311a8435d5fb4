#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

// Servers use a second stream only for passes whose kernels leave SMs idle. These are vLLM 0.20's
// limits, and SGLang 0.5.11's for the fused all-reduce.
constexpr Count most_tokens_beside_experts = 256;
constexpr Count most_tokens_beside_projections = 1024;
constexpr Count most_tokens_in_all_reduce = 2048;

}  // namespace

void add_unfused(const Pass& pass, Fusion group, std::initializer_list<std::string_view> names,
                 const Value& value) {
  if (!pass.serves() || pass.fuses(group)) return;
  for (const std::string_view name : names)
    pass.tape.rowwise(name, RowwiseKind::copy, {value.id}, value);
}

// Under attention DP the routed experts have other tokens than the shared ones.
bool overlaps(const Pass& pass, Overlap part) {
  if (!pass.serves() || !pass.server->overlaps.contains(part)) return false;
  if (part == Overlap::projections) return pass.rows() <= most_tokens_beside_projections;
  return pass.layout.attention_dp == 1 && pass.rows() <= most_tokens_beside_experts;
}

void beside_next(const Pass& pass, Overlap part, const std::function<void()>& body) {
  if (overlaps(pass, part)) return pass.tape.on_side_stream(body);
  body();
}

bool norms_in_all_reduce(const Pass& pass) {
  return pass.fuses(Fusion::all_reduce_norm) && pass.layout.tp > 1 &&
         pass.layout.attention_dp == 1 && pass.model.block == Block::sequential &&
         pass.rows() <= most_tokens_in_all_reduce;
}

}  // namespace rooftile
