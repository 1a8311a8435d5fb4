#pragma once

#include "sim/training/step_estimate.h"

namespace rooftile {

struct StageCost {
  StageLoad load;
  Seconds latency;     // of a send that the stage does not wait for, beside its traffic
  Seconds link_bound;  // the earliest end of the stage's reductions, however fast its passes are
  Seconds hidden;      // by each pair of steps
};

// The closed form of one stage's work, with its data-parallel traffic and its sends. It follows the
// executor's rules of sharing, for each stream as a whole and not for each bucket.
class StageLoads {
 public:
  StageLoads(const LayerTemplate& layers, const TrainingJob& job, const GraphTimer& timer);

  [[nodiscard]] StageCost of(const StageFrame::Stages& stages) const;

 private:
  [[nodiscard]] Seconds latency(const StageFrame::Stages& stages, const StageLoad& load) const;
  [[nodiscard]] Seconds send_delay(const StageFrame::Traffic& traffic, Seconds pass) const;
  [[nodiscard]] Seconds exposed(const StageFrame::Stages& stages,
                                const StageFrame::Traffic& traffic, Seconds pass,
                                Seconds round_pass) const;
  [[nodiscard]] Seconds exposed_reduction(const StageFrame::Stages& stages,
                                          const StageLoad& load) const;
  void add_opening(const StageFrame::Stages& stages, const Busy& busy, StageLoad& load) const;
  void add_in_line(const StageFrame::Stages& stages, StageLoad& load) const;
  void add_beside(const StageFrame::Stages& stages, const Busy& busy, StageLoad& load) const;
  // Returns the link bound.
  Seconds add_sharded(const StageFrame::Stages& stages, const Busy& busy, StageLoad& load) const;

  const LayerTemplate& layers_;
  const TrainingJob& job_;
  double chunks_;
  double rounds_;  // chunks that a stage runs between a micro-batch's first and its last
  bool splits_;
  double held_;   // the share of the SMs that a collective holds
  Seconds send_;  // alone, and the mean over the stages
  Seconds send_on_nics_;
};

}  // namespace rooftile
