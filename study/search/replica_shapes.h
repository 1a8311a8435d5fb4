#pragma once

#include "study/search/search_run.h"

namespace rooftile {

// A way to lay one copy of the model on GPUs.
struct ReplicaShape {
  schema::Scenario scenario;  // the search's, with tp, pp, attention_dp and ep
  Count gpus = 1;
};

// The shapes that fit the weights and one request, smallest first. `probe` turns a shape's scenario
// into a light load, and `accepts` judges its result. If none is left, the run's advice says why.
std::vector<ReplicaShape> replica_shapes(const SearchRun& run,
                                         const std::function<void(schema::Scenario&)>& probe,
                                         const std::function<bool(const schema::Result&)>& accepts);

// The shapes of a prefill replica of up to `most_gpus`, smallest first, each as a scenario of its
// own. There is one if the search is given its degrees.
std::vector<ReplicaShape> prefill_shapes(const SearchRun& run, Count most_gpus);

// Whether the search tries speculation. Its shapes are then without.
bool searches_drafts(const SearchRun& run);
// SGLang refuses to speculate in a pipeline.
bool may_draft(const SearchRun& run, const ReplicaShape& shape);

}  // namespace rooftile
