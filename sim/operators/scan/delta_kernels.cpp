#include <cmath>

#include "sim/operators/scan/chunk_kernel.h"

// The chunked delta rule. A chunk's tokens correct each other through the inverse of a triangular
// matrix of their keys' products. With it, the chunk's effect on the state is two matrix products.
// The separate kernels are those of Flash Linear Attention, and the fused one is FlashInfer's.
namespace rooftile::kernel {
namespace {

constexpr Count chunk = 64;

class DeltaScan {
 public:
  DeltaScan(const Scan& op, const Target& target, bool fused)
      : p_(op, target, chunk, fused),
        k_(op.state_dim),
        v_(op.head_dim),
        key_decays_(op.kind == ScanKind::channel_delta ? chunk * k_ : 0),
        inverse_(p_.scratch("inverses", p_.rows(chunk))),
        solved_keys_(p_.scratch("solved keys", p_.rows(k_))),
        solved_values_(p_.scratch("solved values", p_.rows(v_))),
        new_values_(p_.scratch("new values", p_.rows(v_))),
        states_(p_.scratch("states", p_.value * product(k_, v_))) {}

  [[nodiscard]] Lowering forward() const {
    return scan_lowering(
        p_,
        {p_.pass("normalise queries", p_.queries, p_.queries),
         p_.pass("normalise keys", p_.keys, p_.keys), p_.pass("sum decays", p_.gates, p_.gates),
         p_.pass("clear inverses", {}, inverse_), invert(), solve(), pass_states(),
         p_.pass("clear results", {}, p_.results), read_out()},
        "pass states");
  }

  // The forward pass has kept only the inverses, so the states are made again.
  [[nodiscard]] Lowering backward() const {
    return scan_lowering(
        p_,
        {solve(), pass_states(), value_gradients(), pass_gradients(), key_gradients(),
         solve_backward(), p_.pass("sum decays' gradients", p_.gates, p_.gates),
         p_.pass("queries' norm", p_.queries, p_.queries), p_.pass("keys' norm", p_.keys, p_.keys)},
        "pass gradients");
  }

  // The inverse starts from blocks of 8 x 8 on the diagonal, which one warp each solves by
  // shuffles. Two products then double the blocks' edge, three times. None of that needs the state,
  // so it runs a chunk ahead.
  [[nodiscard]] Lowering fused() const {
    ChunkKernel kernel(p_,
                       {.name = "fused scan", .serial = true, .fused = &p_.library.fused_delta});
    kernel.load({p_.first_state}).prefetch({p_.queries, p_.keys, p_.values, p_.gates});
    kernel.multiply(chunk, 2 * chunk, k_).convert(2 * chunk * chunk, chunk * chunk).reduce(1);
    for (const Count edge : {8, 16, 32}) kernel.multiply(chunk, edge, edge).convert(chunk * edge);
    kernel.hand_over("inverters");
    kernel.multiply(v_, 2 * chunk, k_).convert(chunk * v_);
    kernel.multiply(v_, chunk, chunk).convert(chunk * v_);
    kernel.multiply(v_, chunk + k_, chunk).convert(chunk * v_ + k_ * v_);
    kernel.store({p_.results, p_.last_state});
    ChunkArray stored_state = p_.first_state;
    stored_state.tile = p_.value * product(k_, v_);
    return scan_lowering(p_,
                         {p_.pass("gather states", stored_state, p_.first_state),
                          p_.pass("decays", p_.gates, p_.gates), kernel.build()},
                         "fused scan");
  }

 private:
  // Only the ten blocks of 16 x 16 on and below the diagonal are made. The four on it are inverted
  // row by row, with two sums a row, and 16 small products give the others.
  [[nodiscard]] gpu::TileProgram invert() const {
    constexpr Count edge = 16;
    constexpr Count triangle = 10 * edge * edge;
    constexpr Count merges = 16;
    const double rows = std::max(0.0, p_.filled - 2 * std::ceil(p_.filled / edge));
    ChunkKernel kernel(p_, {.name = "invert", .instruction = "mma"});
    kernel.load({p_.gates}).load({p_.keys});
    if (key_decays_ > 0) kernel.convert(2 * key_decays_, 2 * key_decays_);
    return kernel.multiply(triangle / chunk, chunk, k_)
        .convert(triangle, triangle)
        .reduce(2 * rows)
        .multiply(edge, edge, merges * edge)
        .convert(merges * edge * edge)
        .exchange(2 * merges)
        .convert(triangle)
        .store({inverse_})
        .build();
  }

  [[nodiscard]] gpu::TileProgram solve() const {
    return ChunkKernel(p_, {.name = "solve"})
        .load({inverse_, p_.gates})
        .load({p_.values})
        .convert(chunk * v_)
        .multiply(chunk, v_, chunk)
        .convert(chunk * v_)
        .store({solved_values_})
        .load({p_.keys})
        .convert(chunk * k_, key_decays_)
        .multiply(chunk, k_, chunk)
        .convert(chunk * k_)
        .store({solved_keys_})
        .build();
  }

  // A block keeps 32 columns of a head's state, and writes them out before each chunk.
  [[nodiscard]] gpu::TileProgram pass_states() const {
    const Count slices = ceil_div(v_, 32);
    const Count width = ceil_div(v_, slices);
    ChunkKernel kernel(p_, {.name = "pass states", .slices = slices, .serial = true});
    kernel.load({p_.first_state.sliced()}).convert(k_ * width).store({states_.sliced()});
    return kernel.load({solved_keys_, solved_values_.sliced(), p_.keys, p_.gates})
        .multiply(chunk, width, k_)
        .convert(chunk * width, chunk)
        .store({new_values_.sliced()})
        .multiply(k_, width, chunk)
        .store({p_.last_state.sliced()})
        .build();
  }

  [[nodiscard]] gpu::TileProgram read_out() const {
    const Count slices = ceil_div(v_, 64);
    const Count width = ceil_div(v_, slices);
    return ChunkKernel(p_, {.name = "read out", .slices = slices})
        .load({p_.queries, p_.keys, states_.sliced()})
        .multiply(chunk, width + chunk, k_)
        .load({p_.gates, new_values_.sliced()})
        .convert(chunk * chunk + key_decays_, chunk * chunk + key_decays_)
        .multiply(chunk, width, chunk)
        .convert(chunk * width)
        .store({p_.results.sliced()})
        .build();
  }

  [[nodiscard]] ChunkArray result_gradients() const {
    return {"results' gradients", p_.values.tile, p_.values.resident};
  }
  [[nodiscard]] ChunkArray gradients(const char* name, Count width) const {
    return {name, p_.rows(width), p_.results.resident};
  }

  [[nodiscard]] gpu::TileProgram value_gradients() const {
    return ChunkKernel(p_, {.name = "values' gradients"})
        .load({p_.queries, p_.keys, p_.gates})
        .multiply(chunk, chunk, k_)
        .convert(chunk * chunk + key_decays_, chunk * chunk + key_decays_)
        .load({result_gradients()})
        .multiply(chunk, v_, chunk)
        .convert(chunk * v_)
        .store({gradients("values' gradients", v_)})
        .build();
  }

  [[nodiscard]] ChunkArray state_gradients() const {
    return p_.scratch("states' gradients", states_.tile);
  }

  [[nodiscard]] gpu::TileProgram pass_gradients() const {
    const Count slices = ceil_div(v_, 32);
    const Count width = ceil_div(v_, slices);
    return ChunkKernel(p_, {.name = "pass gradients", .slices = slices, .serial = true})
        .convert(k_ * width)
        .store({state_gradients().sliced()})
        .load({p_.queries, p_.keys, solved_keys_, p_.gates, result_gradients().sliced(),
               p_.scratch("values' gradients", p_.rows(v_)).sliced()})
        .multiply(chunk, width, k_)
        .convert(chunk * (width + k_), chunk)
        .store({gradients("new values' gradients", v_).sliced()})
        .multiply(k_, width, 2 * chunk)
        .build();
  }

  [[nodiscard]] gpu::TileProgram key_gradients() const {
    const Count slices = ceil_div(k_, 64);
    const Count width = ceil_div(k_, slices);
    return ChunkKernel(p_, {.name = "keys' gradients", .slices = slices})
        .load({new_values_, result_gradients(), states_.sliced(), state_gradients().sliced(),
               p_.scratch("new values' gradients", p_.rows(v_))})
        .multiply(chunk, chunk + 3 * width, v_)
        .load({p_.queries.sliced(), p_.keys.sliced(), p_.gates})
        .multiply(chunk, chunk, width)
        .convert(2 * chunk * chunk, chunk * chunk + key_decays_ / slices)
        .reduce(4)
        .multiply(chunk, 2 * width, chunk)
        .convert(3 * chunk * width)
        .store({gradients("gradients of queries, keys and solved keys", 3 * k_).sliced()})
        .build();
  }

  [[nodiscard]] gpu::TileProgram solve_backward() const {
    return ChunkKernel(p_, {.name = "solve backward"})
        .load({inverse_, p_.gates})
        .load({p_.keys, p_.values, p_.scratch("solved gradients", p_.rows(k_ + v_))})
        .convert(chunk * (k_ + v_), key_decays_)
        .multiply(chunk, 2 * (k_ + v_), chunk)
        .convert(chunk * v_)
        .multiply(chunk, chunk, 2 * chunk)
        .convert(2 * chunk * chunk, chunk * chunk)
        .multiply(chunk, 3 * k_, chunk)
        .convert(chunk * k_)
        .reduce(4)
        .store({gradients("gradients of keys and values", k_ + v_)})
        .build();
  }

  ScanProblem p_;
  Count k_;
  Count v_;
  Count key_decays_;  // of a chunk, where each channel has its own
  ChunkArray inverse_;
  ChunkArray solved_keys_;
  ChunkArray solved_values_;
  ChunkArray new_values_;
  ChunkArray states_;
};

}  // namespace

Lowering lower_delta_scan(const Scan& op, const Target& target) {
  const bool fused = op.kind == ScanKind::delta && !op.backward &&
                     target.library.for_format(op.dtype).scan.fused_delta.used;
  const DeltaScan scan(op, target, fused);
  if (fused) return scan.fused();
  return op.backward ? scan.backward() : scan.forward();
}

}  // namespace rooftile::kernel
