#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/context.h"
#include "sim/graph/graph_timer.h"
#include "workloads/model/layout.h"
#include "workloads/model/memory.h"
#include "workloads/model/model.h"

// What train, infer and serve have in common.
namespace rooftile {

inline std::optional<Count> given(bool has, Count value) {
  return has ? std::optional(value) : std::nullopt;
}

// Loads the scenario's model, and passes on what its reader had to assume.
Model model_of(const Context& context, schema::Result& result);

void warn_of_idle_gpus(const Layout& layout, const System& system, schema::Result& result);
void warn_of_format(const Device& device, const Precision& precision, schema::Result& result);

// Records and warns of the features that are in use. Each is one that no measured run covers.
void warn_of_unmeasured(std::initializer_list<std::pair<bool, std::string_view>> features,
                        schema::Result& result);

// Writes the time breakdown, longest part first.
void write_parts(const RunTime& run, google::protobuf::RepeatedPtrField<schema::TimePart>& lines);
void write_parts(const std::vector<MemoryUse::Category>& categories,
                 google::protobuf::RepeatedPtrField<schema::MemoryPart>& parts);

// Reports the power, and the energy and cost per token, where the layout makes `tokens` in `time`.
// `energy` is that of one working GPU. GPUs that the layout leaves idle in its nodes are paid for
// too.
void report_cost(Seconds time, Joules energy, const Machine& machine, const Layout& layout,
                 double tokens, schema::Result& result);

// Reports the peak memory and whether it fits, with the shortfall if it does not.
void report_memory(const MemoryUse& use, Bytes allowed, const Host& host, schema::Result& result);

// Flags that could make a run fit, with the memory per GPU that it would need and be allowed.
struct Remedy {
  std::string flags;
  Bytes needed;
  Bytes allowed;
};

// Adds advice for the remedies that fit or lower the peak by 5% or more, those that fit first.
void advise(std::vector<Remedy> remedies, schema::Result& result);

}  // namespace rooftile
