#pragma once

#include <functional>

#include "arch/machine.h"
#include "base/schema/scenario.pb.h"
#include "workloads/training/training.h"

// The training layouts that a search considers. A field that the scenario gives keeps its value.
namespace rooftile {

// The fields of a TrainingJob that a search chooses.
struct LayoutChoice {
  Count tp = 1;
  Count pp = 1;
  Count cp = 1;
  Count ep = 1;
  Count vpp = 1;
  Count micro_batch = 1;
  Count zero = 1;
  Count zero_group = 0;
  Recompute recompute = Recompute::none;
  std::string_view schedule;
  bool overlaps_experts = false;

  auto operator<=>(const LayoutChoice&) const = default;
};

LayoutChoice choice_of(const TrainingJob& job);
schema::Scenario with_choice(schema::Scenario scenario, const LayoutChoice& choice);

class LayoutSpace {
 public:
  // `scenario` has gpus, seq and global_batch. Without `keeps_rules`, the space also has layouts
  // that the stack cannot run.
  LayoutSpace(const Model& model, const Machine& machine, const schema::Scenario& scenario,
              bool keeps_rules = true);

  // Layouts of one tp, pp and ep make a family, and are visited together.
  [[nodiscard]] std::size_t families() const { return families_.size(); }
  // Calls `each` for every layout of a family. `wanted` is asked once for each cp, micro-batch,
  // recompute and schedule, and can prune all the vpp and ZeRO choices under it.
  void visit(std::size_t family, const std::function<bool(const TrainingJob&)>& wanted,
             const std::function<void(const TrainingJob&)>& each) const;

  // The error of the first invalid layout, or "". It explains a space that is empty.
  [[nodiscard]] const std::string& first_refusal() const { return refusal_; }

 private:
  void add_family(Count tp, Count pp, Count ep);
  [[nodiscard]] std::vector<const PipelineSchedule*> schedules(const TrainingJob& job) const;
  [[nodiscard]] std::vector<Count> chunk_counts(const TrainingJob& job) const;
  [[nodiscard]] std::vector<std::pair<Count, Count>> shardings(const TrainingJob& job) const;
  void visit_stages(TrainingJob& job, const std::function<void(const TrainingJob&)>& each) const;

  const Model& model_;
  const Machine& machine_;
  const schema::Scenario& scenario_;
  bool keeps_rules_;
  std::vector<std::vector<TrainingJob>> families_;  // a job for each cp
  std::string refusal_;
};

}  // namespace rooftile
