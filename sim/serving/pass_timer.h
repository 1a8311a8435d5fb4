#pragma once

#include <memory>

#include "sim/serving/pass_pieces.h"
#include "workloads/serving/inference_memory.h"

namespace rooftile {

// Consecutive decode passes are timed as one, at their mean context length. This is the most by
// which the contexts may grow within such a run, as a share of their length.
inline constexpr double most_growth = 0.25;

// What one forward pass of a replica works on.
struct Batch {
  double decoding = 0;  // sequences
  double context = 0;   // their mean length in tokens
  // Prompts, or their chunks under chunked prefill.
  double prompts = 0;
  double prompt_tokens = 0;
  double longest_piece = 0;  // the most tokens of one prompt
  double most_chunks = 0;    // that one prompt has, which follow each other down a pipeline
  double ends_squared = 0;   // sums over the chunks of their squared end and start positions
  double starts_squared = 0;

  void add_prompts(double count, double start, double tokens, Count chunks = 1);
};

// The time of any pass, interpolated between the sizes at which its pieces have been simulated.
class PassTimer {
 public:
  // With `exact_counts`, tokens and sequences are not interpolated, which suits a few large passes.
  PassTimer(const Model& model, const Deployment& deployment, const ServerMemory& memory,
            const GraphTimer& timer, bool exact_counts = false);
  ~PassTimer();

  // Returns the time of one pass, and adds it `repeats` times to the total. A pass that `drains`
  // the pipeline has no next pass to fill the stages behind it.
  Seconds run(const Batch& batch, double repeats = 1, bool drains = false);
  // Returns the total of the passes so far, and resets it. The energy is one GPU's.
  RunTime take_total();
  // The host's time before a static batch, which it adds to the total.
  Seconds set_up_call();
  void refine(const GraphTimer& exact);
  // From now on, passes take their roofline bounds.
  void use_bounds();
  [[nodiscard]] bool is_ideal() const { return bounds_ || timer_.is_ideal(); }

 private:
  struct Drafter;
  struct Term {
    PassPieces::Point* point;
    double weight;
  };

  void add(Piece piece, double count, double weight, double length = 0);
  void add_slice(const Batch& batch, double share, bool captured);
  [[nodiscard]] Seconds time_of(const Term& term) const;
  void hide_dispatch();
  [[nodiscard]] double issued_operators(const Batch& batch, double slices) const;
  [[nodiscard]] double relief_of_terms(double operators, Seconds host) const;

  const Deployment& deployment_;
  const GraphTimer& timer_;
  PassPieces pieces_;
  bool exact_counts_;
  bool has_experts_;
  bool has_linear_prefill_;
  bool bounds_ = false;
  double layers_;
  double between_graphs_ =
      0;                  // operators of a pass that replays piecewise graphs, but for attention
  double longest_stage_;  // as a share of the layers
  RunTime offload_;       // in each pass
  std::unique_ptr<Drafter> drafter_;
  std::vector<Term> terms_;
  // The parts of the total that `pieces_` does not count.
  double passes_ = 0;
  Seconds host_;
  Seconds launching_;
  Seconds bubble_;
};

}  // namespace rooftile
