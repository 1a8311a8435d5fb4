#pragma once

#include <string>
#include <string_view>

#include "base/core/units.h"
#include "base/schema/scenario.pb.h"

namespace rooftile {

// Shell text that starts one replica of each pool of a resolved scenario under "vllm", "sglang" or
// "trtllm". Its comments say what the user has yet to fill in.
std::string server_launcher(std::string_view server, const schema::Scenario& scenario,
                            Count gpus_per_node);

}  // namespace rooftile
