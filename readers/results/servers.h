#pragma once

#include "readers/results/results.h"

// The settings of vLLM and SGLang, wherever a file has them.
namespace rooftile::results {

// The built-in release of `stack` whose number is nearest to `version`, such as vllm@0.10 for
// 0.11.2. The bare name stands for the newest, and for a version that is not known.
std::string release_of(const std::string& stack, std::string_view version);

// The version of vLLM that was current on a date such as 20241109-150547, as far as that tells one
// release from another. Empty for a later date.
std::string_view vllm_version_on(std::string_view date);

// Reads vLLM's engine arguments.
void add_vllm_arguments(const Facts& arguments, Run& run);

// Reads SGLang's server_info. `accepted` is the mean tokens of a pass under speculation.
void add_sglang_server(const Facts& server, std::optional<double> accepted, Run& run);

}  // namespace rooftile::results
