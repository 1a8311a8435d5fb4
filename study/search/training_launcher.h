#pragma once

#include <string>

#include "arch/machine.h"
#include "base/schema/scenario.pb.h"
#include "workloads/model/model.h"

namespace rooftile {

// Shell text that starts a training run in its stack: Megatron-LM's arguments or torchtitan's
// settings. Its comments say what the user has yet to fill in. It is empty if the stack names no
// launcher, or cannot run the layout.
std::string training_launcher(const Model& model, const Machine& machine,
                              schema::Scenario scenario);

}  // namespace rooftile
