#include "sim/operators/scan/chunk_kernel.h"

// Scans whose state only decays and is added to: Mamba 2, whose B, C and x are the keys, queries
// and values, and linear attention. A chunk's addition does not depend on the state, so all chunks
// make theirs at once. The separate kernels are mamba-ssm's, and the fused one is FlashInfer's.
namespace rooftile::kernel {
namespace {

constexpr Count chunk = 128;
constexpr Count edge = 64;  // of a block's tile of results

class DecayScan {
 public:
  DecayScan(const Scan& op, const Target& target, bool fused)
      : p_(op, target, chunk, fused),
        k_(op.state_dim),
        v_(op.head_dim),
        additions_(p_.scratch("chunks' additions", fp32_size * product(k_, v_))),
        states_(p_.scratch("states", p_.value * product(k_, v_))),
        scores_{.name = "scores",
                .tile = fp32_size * product(chunk, chunk),
                .resident = p_.cached,
                .of_group = true} {}

  [[nodiscard]] Lowering forward() const {
    return scan_lowering(p_,
                         {sum_decays(), add_chunks("add chunks"), pass_states("pass states"),
                          score(), read_out("read out")},
                         "read out");
  }

  // The states and scores are made again. The states' gradients and the values' then take the
  // forward kernels' course in reverse.
  [[nodiscard]] Lowering backward() const {
    return scan_lowering(
        p_,
        {sum_decays(), add_chunks("add chunks"), pass_states("pass states"), score(),
         add_chunks("add chunks' gradients"), pass_states("pass gradients"),
         read_out("values' gradients"), score_gradients(), key_gradients("keys' gradients"),
         key_gradients("queries' gradients"), p_.pass("sum decays' gradients", p_.gates, p_.gates)},
        "values' gradients");
  }

  // The kernel takes whole chunks only, and this is the scan of those. Each operand of a prompt
  // that `is_padded` is first copied into a cleared array.
  [[nodiscard]] Lowering fused(bool is_padded) const {
    std::vector<gpu::TileProgram> launches;
    for (const ChunkArray& array : {p_.queries, p_.keys, p_.values, p_.gates}) {
      if (!is_padded) break;
      launches.push_back(p_.pass("clear padding", {}, array));
      launches.push_back(p_.pass("pad", array, array));
    }
    launches.push_back(p_.pass("clear states", {}, p_.first_state));
    launches.push_back(sum_decays());
    launches.push_back(
        ChunkKernel(p_, {.name = "fused scan", .serial = true, .fused = &p_.library.fused_mamba2})
            .load({p_.first_state})
            .prefetch({p_.queries, p_.keys, p_.values, p_.gates})
            .multiply(chunk, chunk + v_, k_)
            .convert(chunk * (chunk + k_), chunk * chunk)
            .multiply(chunk + k_, v_, chunk)
            .convert((chunk + k_) * v_)
            .store({p_.results, p_.last_state})
            .build());
    return scan_lowering(p_, std::move(launches), "fused scan");
  }

 private:
  [[nodiscard]] gpu::TileProgram sum_decays() const {
    return p_.pass("sum decays", p_.gates, p_.gates);
  }

  [[nodiscard]] gpu::TileProgram add_chunks(const char* name) const {
    const Count slices = ceil_div(k_, edge);
    const Count width = ceil_div(k_, slices);
    return ChunkKernel(p_, {.name = name, .slices = slices})
        .load({p_.values, p_.keys.sliced(), p_.gates})
        .convert(chunk * width, chunk)
        .multiply(v_, width, chunk)
        .convert(v_ * width)
        .store({additions_.sliced()})
        .build();
  }

  // A block carries 2,048 values of a state from chunk to chunk.
  [[nodiscard]] gpu::TileProgram pass_states(const char* name) const {
    const Count slices = ceil_div(k_ * v_, 2048);
    return ChunkKernel(p_, {.name = name, .slices = slices, .serial = true})
        .load({p_.first_state.sliced()})
        .load({additions_.sliced()})
        .convert(ceil_div(k_ * v_, slices), 1)
        .store({states_.sliced(), p_.last_state.sliced()})
        .build();
  }

  [[nodiscard]] gpu::TileProgram score() const {
    return ChunkKernel(p_, {.name = "score", .slices = chunk / edge, .by_group = true})
        .load({p_.queries.sliced(), p_.keys})
        .multiply(edge, chunk, k_)
        .convert(edge * chunk)
        .store({scores_.sliced()})
        .build();
  }

  // A block has half of a chunk's tokens, which see three quarters of its scores on average.
  [[nodiscard]] gpu::TileProgram read_out(const char* name) const {
    constexpr Count seen = chunk * 3 / 4;
    return ChunkKernel(p_, {.name = name, .slices = chunk / edge})
        .load({p_.queries.sliced(), states_})
        .multiply(edge, v_, k_)
        .load({scores_.sliced(), p_.values, p_.gates})
        .convert(edge * seen, edge * seen)
        .multiply(edge, v_, seen)
        .convert(edge * v_)
        .store({p_.results.sliced()})
        .build();
  }

  [[nodiscard]] ChunkArray result_gradients() const {
    return {"results' gradients", p_.values.tile, p_.values.resident};
  }

  [[nodiscard]] gpu::TileProgram score_gradients() const {
    return ChunkKernel(p_, {.name = "scores' gradients", .slices = chunk / edge})
        .load({result_gradients().sliced(), p_.values, p_.gates, scores_.sliced()})
        .multiply(edge, chunk, v_)
        .convert(2 * edge * chunk, edge * chunk)
        .reduce(2)
        .store({scores_.sliced()})
        .build();
  }

  // Each head adds its part to its group's gradient.
  [[nodiscard]] gpu::TileProgram key_gradients(const char* name) const {
    const ChunkArray sums{.name = "gradients",
                          .tile = p_.keys.tile,
                          .resident = p_.results.resident,
                          .of_group = true};
    const Count group = p_.op.heads / p_.op.kv_heads;
    return ChunkKernel(p_, {.name = name, .slices = chunk / edge})
        .load({result_gradients().sliced(), states_, p_.gates})
        .multiply(edge, k_, v_ + ceil_div(chunk, group))
        .convert(edge * k_, edge)
        .store({sums.sliced()})
        .build();
  }

  ScanProblem p_;
  Count k_;
  Count v_;
  ChunkArray additions_;
  ChunkArray states_;
  ChunkArray scores_;
};

}  // namespace

Lowering lower_decay_scan(const Scan& op, const Target& target) {
  const bool fused = op.kind == ScanKind::mamba2 && !op.backward &&
                     target.library.for_format(op.dtype).scan.fused_mamba2.used;
  if (fused) {
    Scan padded = op;
    padded.tokens = round_up(op.tokens, chunk);
    return DecayScan(padded, target, true).fused(padded.tokens > op.tokens);
  }
  const DecayScan scan(op, target, false);
  return op.backward ? scan.backward() : scan.forward();
}

}  // namespace rooftile::kernel
