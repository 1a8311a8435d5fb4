#pragma once

#include "arch/machine.h"
#include "base/schema/scenario.pb.h"
#include "workloads/training/training.h"

namespace rooftile {

// Also writes the defaults that it chose into `scenario`. Refuses a job that cannot run, with the
// rule that it breaks and the nearest values that keep it.
TrainingJob resolve_job(const Model& model, const Machine& machine, schema::Scenario& scenario);

// The sequences of a step where neither the run nor its layout says otherwise.
Count usual_batch(const schema::Scenario& scenario);

}  // namespace rooftile
