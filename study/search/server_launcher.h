#pragma once

#include <string>
#include <string_view>

#include "base/core/units.h"
#include "base/schema/scenario.pb.h"

namespace rooftile {

// What a launcher needs that a scenario does not state.
struct LaunchSite {
  Count gpus_per_node = 8;
  Count prefill_gpus_per_node = 8;
  Count balance_passes = 0;
  bool has_predictors = true;  // the model's own layers that draft
};

// Shell text that starts one replica of each pool of a resolved scenario under "vllm", "sglang" or
// "trtllm". Its comments say what the user has yet to fill in.
std::string server_launcher(std::string_view server, const schema::Scenario& scenario,
                            const LaunchSite& site);

}  // namespace rooftile
