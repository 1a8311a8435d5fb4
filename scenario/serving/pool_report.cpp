#include "scenario/serving/pool_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenario/model_run.h"

namespace rooftile {

RunTime by_phase(std::string_view phase, RunTime run) {
  std::map<std::string, Part> named;
  for (auto& [name, part] : run.parts) {
    const bool shared =
        name.starts_with("exposed") || name.starts_with(phase) || part.roofline == Seconds(0);
    named[shared ? name : fmt::format("{} {}", phase, name)] = std::move(part);
  }
  run.parts = std::move(named);
  return run;
}

void report_pool_cost(const RunTime& work, Count replicas, Seconds duration, const Machine& machine,
                      const Layout& layout, double tokens_per_s, schema::Result& result) {
  const Seconds idle = std::max(Seconds(0), duration - work.time / replicas);
  report_cost(duration, work.energy / replicas + machine.device.power.idle * idle, machine, layout,
              tokens_per_s * duration.value(), result);
}

void add_pool_cost(const schema::Result& pool, double share, schema::Result& result) {
  result.set_gpu_power_w(std::lerp(result.gpu_power_w(), pool.gpu_power_w(), share));
  result.set_joules_per_token(result.joules_per_token() + pool.joules_per_token());
  const auto& fields = *schema::Result::GetReflection();
  for (const auto& [name, is_sum] :
       {std::pair{"usd_per_million_tokens", true}, std::pair{"owned_usd_per_million_tokens", true},
        std::pair{"break_even_utilization", false}, std::pair{"break_even_days", false}}) {
    const auto* field = schema::Result::descriptor()->FindFieldByName(name);
    if (!fields.HasField(pool, field) || !fields.HasField(result, field)) {
      fields.ClearField(&result, field);
      continue;
    }
    const double own = fields.GetDouble(result, field);
    const double other = fields.GetDouble(pool, field);
    fields.SetDouble(&result, field, is_sum ? own + other : std::lerp(own, other, share));
  }
}

void report_pool_rates(const Server& server, const Observation& observation,
                       schema::Result& result) {
  if (server.duty == Duty::both) return;
  const Count gpus = server.deployment.layout.gpus();
  if (server.duty == Duty::decode)
    result.set_decode_tokens_per_s_per_gpu(result.output_tokens_per_s() / as_double(gpus));
  if (server.duty == Duty::decode && !server.prefill) return;
  const ServerRun& run = observation.run;
  double prompted = 0;
  for (std::size_t index = 0; index < run.outcomes.size(); ++index) {
    if (run.outcomes[index].fate == Fate::completed)
      prompted += as_double(observation.load->requests[index].input_tokens);
  }
  const Count prefilling = server.prefill ? server.prefill->deployment->layout.gpus() : gpus;
  result.set_prefill_tokens_per_s_per_gpu(
      (prompted * run.weight / run.duration / prefilling).value());
}

void report_pool_use(const Server& server, const Saturation& saturation, schema::Result& result) {
  // A capacity comes from a run of its own, and is known to a percent or two.
  const auto use_of = [&](PerSecond capacity) {
    return std::min(1.0, PerSecond(result.requests_per_s()) / capacity);
  };
  const PerSecond own = saturation.rate * server.replicas;
  if (server.duty == Duty::prefill) result.set_prefill_utilization(use_of(own));
  if (server.duty == Duty::decode) result.set_decode_utilization(use_of(own));
  if (!server.prefill) return;
  const PerSecond prompts = saturation.prefill_rate * server.prefill->replicas;
  result.set_prefill_utilization(use_of(prompts));
  result.set_transfer_utilization(use_of(saturation.transfers_of(server)));
  const PerSecond least = saturation.capacity_of(server);
  result.set_short_pool(least == own ? "decode" : least == prompts ? "prefill" : "transfer");
}

}  // namespace rooftile
