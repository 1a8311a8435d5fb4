#pragma once

#include "base/schema/study.pb.h"
#include "scenario/simulator.h"
#include "study/parallel.h"

namespace rooftile {

// Refuses a command that has no search, and options of another kind of search.
void check_search(const schema::Scenario& scenario, const schema::SearchOptions& options);

// Chooses the fields of a train, infer or serve scenario that are left out. Candidates are timed in
// closed form, and the finalists again at the scenario's fidelity, which is cycle unless it says.
schema::SearchResult search(const Simulator& simulator, const schema::Scenario& given,
                            const schema::SearchOptions& options = {},
                            const Parallelism& parallelism = {});

}  // namespace rooftile
