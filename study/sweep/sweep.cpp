#include "study/sweep/sweep.h"

#include <fmt/format.h>

#include <charconv>
#include <mutex>

#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "scenario/vocabulary.h"
#include "study/sweep/study_inputs.h"

namespace rooftile {
namespace {

using Target = QuestionKey::Target;
using Type = Column::Type;

Type type_of(const Field& field) {
  if (field.is_repeated() || field.cpp_type() == Field::CPPTYPE_STRING) return Type::text;
  if (field.cpp_type() == Field::CPPTYPE_BOOL) return Type::boolean;
  return field.cpp_type() == Field::CPPTYPE_INT64 ? Type::integer : Type::real;
}

// The name of the extra column that holds a key's value in base units, or "" if it needs none.
std::string base_unit_column(const QuestionKey& key) {
  if (key.target != Target::set || !key.is_number() || key_suffix(key.unit()).empty()) return "";
  return fmt::format("{}_{}", key.name(), key_suffix(key.unit()));
}

bool is_plain_number(const QuestionKey& key) {
  return key.is_number() && base_unit_column(key).empty();
}

// The columns that an export always has, even if every row leaves them empty.
std::string main_columns(const std::string& command) {
  const std::string run = "peak_memory_gib fits gpu_power_w usd_per_million_tokens";
  const std::string requests =
      "ttft_ms tpot_ms latency_ms output_tokens_per_s kv_capacity_gib max_concurrency " + run;
  if (command == "kernel") return "time_us dram_bytes energy_j";
  if (command == "replay") return "kernel_count recorded_time_us time_us span_us";
  if (command == "train") return "step_time_s tokens_per_s mfu days_to_train " + run;
  if (command == "infer") return requests + " request_kv_bytes";
  return requests + " ttft_p99_ms tpot_p99_ms completed_requests rejected_requests overloaded";
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto whole = [](std::string_view digits, Count& value) {
    const auto [rest, failure] = std::from_chars(digits.begin(), digits.end(), value);
    return failure == std::errc() && rest == digits.end();
  };
  Shard shard;
  if (parts.size() == 2 && whole(trim(parts[0]), shard.index) &&
      whole(trim(parts[1]), shard.count) && shard.count >= 1 && shard.count <= 1000000 &&
      shard.index >= 0 && shard.index <= shard.count)
    return shard;
  throw InputError("--shard", in_quotes(text) +
                                  " is not I/N, with N up to a million and I from 0 to N - 1 or "
                                  "from 1 to N");
}

PendingPoints::PendingPoints(Store& store, const Shard& shard)
    : store_(store),
      shard_(shard),
      places_(shard.size(store.header().points())),
      size_(places_ - store.count(fmt::format("point % {} = {}", shard.count, shard.point(0)))) {}

std::optional<Count> PendingPoints::next() {
  while (place_ < places_) {
    if (const Count point = shard_.point(place_++); !store_.has(point)) return point;
  }
  return std::nullopt;
}

Sweep::Sweep(Study study, const Simulator& simulator)
    : study_(std::move(study)), simulator_(simulator), header_{inputs_of(study_, simulator)} {
  add_column("point", Type::integer);
  std::string varied;
  for (const Axis& axis : study_.axes) {
    add_key_columns(axis.key());
    varied += axis.key().name() + "\n";
  }
  if (study_.hold) {
    add_key_columns(key_named(study_.hold->path, ""));
    varied += study_.hold->path + "\n";
  }
  add_field_columns(*schema::Result::descriptor(), result_columns_);
  add_column("feasible", Type::boolean);
  add_field_columns(*schema::Scenario::descriptor(), scenario_columns_);
  add_column("error", Type::text);

  std::string& objectives = header_.facts["objectives"];
  for (const Objective& each : study_.objectives)
    objectives += fmt::format("{} {}\n", each.maximizes ? "max" : "min", each.key);
  header_.facts["study"] = portable(study_.canonical_text());
  header_.facts["descriptions"] = portable(header_.facts["descriptions"]);
  header_.facts["points"] = std::to_string(study_.points);
  header_.facts["varied"] = varied;
  header_.facts["exported"] = varied + replace_all(main_columns(study_.base.scenario.command()) +
                                                       " feasible obstacles warnings error",
                                                   " ", "\n");
}

std::size_t Sweep::add_column(const std::string& name, Type type) {
  const auto [entry, fresh] = columns_.try_emplace(name, header_.columns.size());
  if (fresh) header_.columns.push_back({name, type});
  return entry->second;
}

void Sweep::add_key_columns(const QuestionKey& key) {
  if (key.target == Target::scenario || key.target == Target::search ||
      key.target == Target::argument) {
    add_column(key.name(), type_of(*key.field));
  } else if (is_plain_number(key)) {
    add_column(key.name(), key.is_count() ? Type::integer : Type::real);
  } else {
    add_column(key.name(), Type::text);
    if (key.is_number()) add_column(base_unit_column(key), Type::real);
  }
}

void Sweep::add_field_columns(const google::protobuf::Descriptor& type,
                              std::vector<FieldColumn>& to) {
  for (const Field* field : fields_of(type)) {
    if (field->cpp_type() != Field::CPPTYPE_MESSAGE)
      to.push_back({field, add_column(field->name(), type_of(*field))});
  }
}

// Strips the study's folder from paths, since shards may mount it at different places.
std::string Sweep::portable(const std::string& text) const {
  return study_.folder.is_absolute() && study_.folder.has_relative_path()
             ? replace_all(text, (study_.folder / "").string(), "")
             : text;
}

void Sweep::write_key(const QuestionKey& key, const std::string& value, Row& row) const {
  Cell& cell = row[columns_.at(key.name())];
  if (!key.is_number()) {
    cell = value;
    return;
  }
  const double number = parse_quantity(value, key.unit());
  if (is_plain_number(key)) {
    cell = key.is_count() ? Cell(Count{std::llround(number)}) : Cell(number);
  } else {
    cell = value;
    row[columns_.at(base_unit_column(key))] = number;
  }
}

void Sweep::write_fields(const Message& message, const std::vector<FieldColumn>& fields,
                         Row& row) const {
  const auto& reflection = *message.GetReflection();
  for (const auto& [field, column] : fields) {
    if (field->is_repeated()) {
      std::vector<std::string> items(reflection.FieldSize(message, field));
      for (std::size_t i = 0; i < items.size(); ++i) items[i] = value_text(message, *field, i, 12);
      const bool prose = field->containing_type() == schema::Result::descriptor();
      if (!items.empty())
        row[column] = portable(fmt::format("{}", fmt::join(items, prose ? " | " : ", ")));
    } else if (!reflection.HasField(message, field)) {
      continue;
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      row[column] = portable(reflection.GetString(message, field));
    } else if (field->cpp_type() == Field::CPPTYPE_DOUBLE) {
      row[column] = reflection.GetDouble(message, field);
    } else {
      row[column] = field->cpp_type() == Field::CPPTYPE_BOOL
                        ? Count{reflection.GetBool(message, field)}
                        : reflection.GetInt64(message, field);
    }
  }
}

void Sweep::answer_into(const std::vector<std::string>& values, Row& row) const {
  Question question = study_.question_with(values);
  write_fields(question.scenario, scenario_columns_, row);
  if (study_.hold) {
    schema::Scenario plain = question.scenario;
    *plain.mutable_set() = study_.base.scenario.set();
    *plain.mutable_scale() = study_.base.scenario.scale();
    const Area area(simulator_.device_of(plain).dies().area());
    write_key(key_named(study_.hold->path, ""),
              apply_hold(simulator_, *study_.hold, area, question.scenario), row);
  }
  const schema::Result result = answer(simulator_, question);
  write_fields(result.scenario(), scenario_columns_, row);
  write_fields(result, result_columns_, row);
  // A count is rounded to a legal one, and the row says what ran.
  for (const Axis& axis : study_.axes) {
    if (axis.key().target != Target::set || !axis.key().is_count()) continue;
    for (const schema::Change& change : result.changes()) {
      if (change.path() == axis.key().path) write_key(axis.key(), change.after(), row);
    }
  }
  const auto require = [&](const std::string& key) {
    if (key != "fits" && std::holds_alternative<std::monostate>(row[columns_.at(key)]))
      throw InputError(fmt::format("this result has no {}, which the study asks for", key));
  };
  for (const Objective& objective : study_.objectives) require(objective.key);
  for (const Constraint& constraint : study_.constraints) require(constraint.field->name());
  row[columns_.at("feasible")] = Count{study_.accepts(result)};
}

Row Sweep::run(Count point) const {
  Row row(header_.columns.size());
  row.front() = point;
  row[columns_.at("feasible")] = Count{0};
  const std::vector<std::string> values = study_.values_at(point);
  try {
    for (std::size_t index = 0; index < values.size(); ++index)
      write_key(study_.axes[index].key(), values[index], row);
    answer_into(values, row);
  } catch (const InputError& error) {
    row[columns_.at("error")] = portable(without_flag(error.what()));
  } catch (const std::logic_error& error) {
    row[columns_.at("error")] = fmt::format("internal error: {}", error.what());
  }
  return row;
}

Count Sweep::fill(Store& store, const Shard& shard, const Parallelism& parallelism) const {
  PendingPoints pending(store, shard);
  std::mutex mutex;
  for_each_index(pending.size(), parallelism, [&](std::size_t /*index*/) {
    std::unique_lock lock(mutex);
    const std::optional<Count> point = pending.next();
    if (!point) return;  // another process has done the rest
    lock.unlock();
    const std::vector<Row> rows = {run(*point)};
    lock.lock();
    store.add(rows);
  });
  return pending.size();
}

}  // namespace rooftile
