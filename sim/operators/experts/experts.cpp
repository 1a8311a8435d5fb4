#include "sim/operators/experts/experts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/kernel/reuse.h"
#include "sim/kernel/stream_pass.h"
#include "sim/operators/experts/routing.h"
#include "sim/operators/gemm/gemm_lowering.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

using namespace kernel;

constexpr Count whole_tile = 128;
constexpr Count weight_group = 64;
// A compiler unrolls a longer loop, whose loads then overlap.
constexpr Count most_lookups = 8;

const ExpertKernels& library_for(const Experts& op, const Target& target) {
  const FormatKernels& kernels = kernels_for(op.precision, target);
  if (op.dispatched && kernels.dispatched_experts &&
      !target.library.collectives().exchanges.empty())
    return *kernels.dispatched_experts;
  return op.low_latency ? kernels.low_latency_experts : kernels.experts;
}

class ExpertLayer {
 public:
  ExpertLayer(const Experts& op, const Target& target)
      : op_(op),
        target_(target),
        library_(library_for(op, target)),
        loads_(expert_loads(op)),
        value_(size_of(op.precision.result)),
        rows_(as_double(loads_.total)),
        tokens_(op.dispatched ? ratio(op.tokens, op.ep) : as_double(op.tokens)),
        pass_rows_(library_.full_buffers && !op.dispatched ? product(op.tokens, op.top_k) : rows_) {
  }

  Lowering lower() && {
    const Residency& resident = target_.residency;
    const double hidden = as_double(op_.hidden);
    const double ffn = as_double(op_.ffn);
    lowering_.launches.push_back(
        stream_program({.name = "route",
                        .values = std::ceil(tokens_) * as_double(op_.experts),
                        .input = {fp32_size, resident.inputs},
                        .vector = library_.routing_work,
                        .load_width = Bytes(8)},
                       target_));
    if (library_.sorts_in_one_block) sort_in_one_block();
    quantize(std::ceil(tokens_) * hidden, resident.inputs);
    const Bytes operand = size_of(op_.precision.activation);
    double inputs = resident.inputs;
    if (library_.permutes) {
      inputs = cached(operand * rows_ * hidden);
      add_pass({.name = "permute",
                .values = rows_ * hidden,
                .input = {operand, resident.inputs},
                .output = {operand, inputs},
                .vector = library_.pass_work,
                .lookups = 2},
               rows_);
    }

    const double gated = cached(value_ * pass_rows_ * 3 * ffn);
    add_product("gate and up", 2 * op_.ffn, op_.hidden, {inputs, resident.weights, gated},
                library_.fuses_activation ? 0.5 : 1);
    if (!library_.fuses_activation) {
      add_pass({.name = "activation",
                .values = pass_rows_ * ffn,
                .input = {2 * value_, gated},
                .output = {value_, gated},
                .vector = library_.pass_work,
                .special = Flops(2),
                .lookups = 1},
               pass_rows_);
      quantize(pass_rows_ * ffn, gated);
    }

    const double results = cached(value_ * pass_rows_ * hidden);
    add_product("down", op_.hidden, op_.ffn, {gated, resident.weights, results}, 1);
    const double terms = pass_rows_ / std::ceil(tokens_);
    add_pass({.name = "weighted sum",
              .values = std::ceil(tokens_) * hidden,
              .input = {value_ * terms, results},
              .output = {value_, resident.outputs},
              .vector = library_.pass_work * std::max(1.0, terms),
              .lookups = std::min(op_.top_k, most_lookups)},
             tokens_);
    lowering_.overhead = library_.overhead;
    return std::move(lowering_);
  }

 private:
  [[nodiscard]] double cached(Bytes bytes) const {
    return surviving_share(2 * bytes, target_.device.lasting_cache());
  }

  // A block takes one row. It looks up where that came from, or where each of its terms is.
  void add_pass(StreamPass pass, double rows) {
    pass.rows = static_cast<Count>(std::ceil(rows));
    pass.block_per_row = true;
    pass.load_width = library_.pass_width;
    lowering_.launches.push_back(stream_program(pass, target_));
  }

  // Each thread reads one assignment at a time, and counts it in shared memory.
  void sort_in_one_block() {
    constexpr Count threads = 1024;
    lowering_.launches.push_back(
        stream_program({.name = "sort",
                        .values = std::ceil(tokens_) * as_double(op_.top_k),
                        .input = {fp32_size, 1},
                        .vector = library_.pass_work,
                        .reductions = 1},
                       target_.device.sm, {.load_width = Bytes(2), .threads = threads}, 0));
  }

  // A library without tuned kernels picks the tile's height by the layer's tokens alone.
  [[nodiscard]] Count usual_tile_height() const {
    const std::vector<Count>& limits = library_.tile_tokens;
    if (limits.empty()) return 0;
    const std::vector<Count>& sizes = library_.gemm.tile_sizes;
    const auto passed =
        std::ranges::count_if(limits, [&](Count most) { return op_.tokens > most; });
    return sizes[std::min(passed, std::ssize(sizes) - 1)];
  }

  void quantize(double values, double resident) {
    for (gpu::TileProgram& pass : quantize_passes(op_.precision, library_.gemm, values, resident,
                                                  cached(value_ * values), target_)) {
      lowering_.launches.push_back(std::move(pass));
    }
  }

  void add_product(const char* name, Count n, Count k, Residency residency, double result_share) {
    // An expert that is touched in only some layers counts as narrower matrices for all.
    n = std::min(n,
                 round_up(static_cast<Count>(std::ceil(as_double(n) * loads_.fill)), whole_tile));
    // Four-bit weights are packed in groups, to which an odd share of the width is padded.
    if (size_of(op_.precision.weight) < Bytes(1)) {
      n = round_up(n, weight_group);
      k = round_up(k, weight_group);
    }
    const bool first = lowering_.tiling.m == 0;
    Target target{target_.device, target_.library, residency, target_.wanted};
    if (target.wanted.m == 0) target.wanted.m = usual_tile_height();
    // Tokens are padded to whole tiles once, for both products.
    if (!first)
      target.wanted = {.instruction = lowering_.tiling.instruction, .m = lowering_.tiling.m};
    GemmProblem problem({.batch = std::ssize(loads_.tokens),
                         .m = loads_.tokens.front(),
                         .n = n,
                         .k = k,
                         .precision = op_.precision},
                        target, library_.gemm);
    problem.group_rows = loads_.tokens;
    problem.result_share = result_share;
    Lowering product = fastest_product(problem);
    product.launches.front().name = name;
    if (first) {
      lowering_.main = lowering_.launches.size();
      lowering_.tiling = product.tiling;
    }
    for (gpu::TileProgram& launch : product.launches)
      lowering_.launches.push_back(std::move(launch));
  }

  const Experts& op_;
  const Target& target_;
  const ExpertKernels& library_;
  const ExpertLoads& loads_;
  Bytes value_;
  double rows_;       // that this GPU's experts get
  double tokens_;     // that it routes and sums
  double pass_rows_;  // that the passes cover
  Lowering lowering_;
};

Experts read_experts(schema::Scenario& s) {
  default_to(s, "tp", "1");
  default_to(s, "ep", "1");
  default_to(s, "routing", "uniform");
  if (s.top_k() > s.experts()) {
    throw InputError("--top-k",
                     fmt::format("{} is more than the {} experts", s.top_k(), s.experts()));
  }
  if (s.experts() % s.ep() != 0) {
    throw InputError("--ep", fmt::format("{} does not divide the {} experts; use {}", s.ep(),
                                         s.experts(), std::gcd(s.ep(), s.experts())));
  }
  return {s.tokens(),     s.hidden(),     ceil_div(s.ffn(), s.tp()),  s.experts(),
          s.top_k(),      s.ep(),         parse_routing(s.routing()), read_precision(s),
          s.dispatched(), s.low_latency()};
}

}  // namespace

std::vector<Spelling<Experts>> Experts::spellings() {
  return {{{"moe", "moe", "tokens hidden ffn experts top_k",
            "weight_dtype activation_dtype tp ep routing dispatched low_latency",
            "weights instruction tile_m tile_n tile_k stages warps"},
           read_experts}};
}

void Experts::write(schema::Scenario& fields) const {
  fields.set_op("moe");
  write_precision(precision, fields);
  fields.set_tokens(tokens);
  fields.set_hidden(hidden);
  fields.set_ffn(ffn);
  fields.set_experts(experts);
  fields.set_top_k(top_k);
  fields.set_ep(ep);
  if (routing.kind == Routing::Kind::balanced) fields.set_routing("balanced");
  if (routing.kind == Routing::Kind::power_law)
    fields.set_routing(fmt::format("power_law_{}", routing.exponent));
  if (dispatched) fields.set_dispatched(true);
  if (low_latency) fields.set_low_latency(true);
}

// Each routed token meets three matrices of hidden x ffn.
Arithmetic Experts::arithmetic() const {
  return {Flops(product(2, 3, expert_loads(*this).total, hidden, ffn)), precision};
}

Footprint Experts::footprint() const {
  const ExpertLoads& loads = expert_loads(*this);
  const Bytes rows = size_of(precision.result) * product(hidden, std::min(tokens, loads.total));
  return {rows,
          size_of(precision.weight) * product(3, loads.fill, loads.tokens.size(), hidden, ffn),
          rows};
}

Lowering Experts::lower(const Target& target) const { return ExpertLayer(*this, target).lower(); }

}  // namespace rooftile
