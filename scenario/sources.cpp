#include "scenario/sources.h"

#include <algorithm>

#include "arch/catalog.h"
#include "base/text/text.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

void fill_in(const schema::Scenario& defaults, schema::Scenario& scenario) {
  for (const FieldValue& value : list_fields(defaults)) {
    if (is_used_by(*value.field, scenario.command(), scenario.op()) &&
        !schema::Scenario::GetReflection()->HasField(scenario, value.field)) {
      set_field(scenario, value.path, value.text, "");
    }
  }
}

}  // namespace

void apply_source(schema::Scenario& scenario) {
  if (scenario.source().empty()) return;
  static const schema::Sources sources = [] {
    schema::Sources read;
    merge_fields(builtin_document("sources.yaml"), read);
    return read;
  }();
  const std::string given = canonical_key(replace_all(scenario.source(), ".", "_")) + '$';
  const std::string stack = standard_name(Kind::stack, scenario.stack());
  for (const schema::Source& source : sources.sources()) {
    if (!given.starts_with(canonical_key(source.name()))) continue;
    fill_in(source.defaults(), scenario);
    for (const schema::Benchmark& benchmark : source.benchmarks()) {
      if (benchmark.stack() != stack.substr(0, stack.find('@'))) continue;
      fill_in(benchmark.defaults(), scenario);
      if (!scenario.has_weights() &&
          std::ranges::count(benchmark.constant_weights(), scenario.op()) > 0)
        scenario.set_weights("constant");
    }
    for (const std::string& release : source.releases()) {
      if (release.starts_with(stack + "@")) scenario.set_stack(release);
    }
  }
}

}  // namespace rooftile
