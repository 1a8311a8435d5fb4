#include "study/search/layout_screen.h"

#include <algorithm>

namespace rooftile {
namespace {

void keep_fastest(std::vector<ScreenedLayout>& layouts, std::size_t kept) {
  kept = std::min(kept, layouts.size());
  std::partial_sort(layouts.begin(), layouts.begin() + kept, layouts.end());
  layouts.resize(kept);
  layouts.shrink_to_fit();
}

}  // namespace

std::shared_ptr<const LayerTemplate> LayoutScreen::template_of(const TrainingJob& job) const {
  const Layout& layout = job.layout;
  const TemplateKey key{layout.tp,
                        layout.cp,
                        layout.ep,
                        std::min(layout.gpus_per_node, layout.gpus()),
                        job.micro_batch,
                        job.recompute,
                        job.schedule->splits_backward(),
                        job.accumulates()};
  return templates_.get(key, [&] { return layer_template(model_, job, timer_); });
}

ScreenedLayouts LayoutScreen::run_family(const LayoutSpace& space, std::size_t family,
                                         Seconds ceiling) const {
  const Bytes capacity = timer_.machine().device.hbm.capacity;
  std::map<std::array<Count, 6>, StageFrame> frames;
  std::array<std::shared_ptr<const LayerTemplate>, 2> templates;  // by whether it accumulates
  const auto layers_of = [&](const TrainingJob& job) -> const LayerTemplate& {
    std::shared_ptr<const LayerTemplate>& known = templates[job.accumulates() ? 1 : 0];
    if (!known) known = template_of(job);
    return *known;
  };
  const auto wanted = [&](TrainingJob job) {
    templates = {};
    job.zero = 3;
    return std::isinf(ceiling.value()) ||
           layers_of(job).whole_model * ratio(job.micro_batches, job.layout.pp) <= ceiling;
  };
  ScreenedLayouts found;
  space.visit(family, wanted, [&](const TrainingJob& job) {
    const auto [entry, fresh] =
        frames.try_emplace({job.vpp, job.zero, job.zero_group, job.layout.gpus_per_node,
                            job.schedule->fixed_chunks(), job.schedule->parts(job.pipeline())});
    if (fresh) entry->second = stage_frame(model_, job, timer_);
    const StageFrame& frame = entry->second;
    const Bytes resident = frame.stages.back().resident;
    const Bytes memory =
        frame.library_memory +
        (resident > capacity ? resident : estimate_memory(layers_of(job), frame, job));
    found.least_memory = std::min(memory, found.least_memory.value_or(memory));
    if (resident > capacity || memory > capacity * memory_slack) {
      ++found.too_large;
      return;
    }
    ++found.timed;
    found.fastest.push_back({estimate_step(layers_of(job), frame, job, timer_), choice_of(job)});
  });
  return found;
}

ScreenedLayouts LayoutScreen::run(const LayoutSpace& space, std::size_t kept, Seconds ceiling,
                                  const Parallelism& parallelism) const {
  std::vector<ScreenedLayouts> parts(space.families());
  for_each_index(parts.size(), parallelism, [&](std::size_t family) {
    parts[family] = run_family(space, family, ceiling);
    keep_fastest(parts[family].fastest, kept);
  });
  ScreenedLayouts all;
  for (const ScreenedLayouts& part : parts) {
    all.fastest.insert(all.fastest.end(), part.fastest.begin(), part.fastest.end());
    all.timed += part.timed;
    all.too_large += part.too_large;
    if (part.least_memory)
      all.least_memory =
          std::min(*part.least_memory, all.least_memory.value_or(*part.least_memory));
  }
  keep_fastest(all.fastest, kept);
  return all;
}

}  // namespace rooftile
