#include "readers/results/model_match.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "base/core/error.h"
#include "base/schema/result.pb.h"
#include "base/text/text.h"
#include "readers/configs/model_config.h"
#include "readers/configs/model_file.h"

namespace rooftile::results {
namespace {

namespace fs = std::filesystem;
using schema::ModelSummary;

constexpr std::size_t longest_name = 256;
// Padding for tensor parallelism enlarges a vocabulary by up to a few per cent.
constexpr double vocabulary_slack = 0.05;
constexpr double parameter_slack = 0.005;

// The words of a checkpoint's own name, without its owner or folder.
std::vector<std::string> words_of(std::string name) {
  if (name.size() > longest_name) return {};
  // Hugging Face's cache has a checkpoint in models--OWNER--NAME/snapshots/REVISION.
  name = name.substr(0, name.find("/snapshots/"));
  name = replace_all(replace_all(lower(name), "--", "/"), "\\", "/");
  while (name.ends_with('/')) name.pop_back();
  std::vector<std::string> words =
      split(replace_all(replace_all(name.substr(name.rfind('/') + 1), "_", "-"), " ", "-"), '-');
  std::erase(words, "");
  return words;
}

// The name without the words for a tuning, a date or a format, which leave the shape as it is.
std::string shape_name(const std::string& name) {
  static const std::regex incidental(
      "meta|nvidia|instruct|chat|base|it|hf|thinking|preview|v0\\.[0-9]|[0-9]{4}|17b|[0-9]+e|"
      "(nv|mx)?fp[48]|bf16|fp16|int[48]|w[48]a(4|8|16)|awq|gptq|dynamic|static|block|kv|"
      "quantized(\\.w[48]a(4|8|16))?");
  std::string key;
  for (const std::string& word : words_of(name)) {
    if (!std::regex_match(word, incidental)) key += word;
  }
  return key;
}

std::optional<ModelSummary> summary_of(const std::string& model, const fs::path& folder = {}) {
  try {
    return summarize(load_model(model, folder));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

const std::vector<ModelSummary>& builtin_models() {
  static const std::vector<ModelSummary> all = [] {
    std::vector<ModelSummary> summaries;
    for (const std::string& name : builtin_names(Kind::model)) {
      summaries.push_back(summarize(read_model_config(find_entry(Kind::model, name).root)));
      summaries.back().set_name(name);
    }
    return summaries;
  }();
  return all;
}

std::string model_named(const std::string& name, const fs::path& folder) {
  const std::string key = shape_name(name);
  if (key.empty()) return "";
  std::error_code ignored;
  std::vector<std::string> own;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    own.push_back(path.extension() == ".json" ? path.stem() : path.filename());
  }
  std::ranges::sort(own);
  if (contains(name, "/") && summary_of(name, folder)) return name;
  for (const std::string& each : own) {
    if (words_of(each) == words_of(name)) return each;
  }
  std::vector<std::string> builtins = builtin_names(Kind::model);
  const Node aliases = builtin_document("aliases.yaml");
  for (const Node& alias : aliases.find("model")->children) builtins.push_back(alias.key);
  // A config whose name has a format may be of another format than the run's.
  for (const std::string& each : own) {
    if (shape_name(each) == key && format_in_name(each).empty()) return each;
  }
  const auto found = std::ranges::find(builtins, key, shape_name);
  return found != builtins.end() ? standard_name(Kind::model, *found) : "";
}

std::string config_text(const Facts& shape) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : shape.all()) entries.push_back(fmt::format("{}: {}", key, value));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

// What the stated count of parameters leaves for the embeddings, in rows.
std::optional<double> counted_vocabulary(const StatedModel& stated) {
  if (stated.parameters <= 0) return std::nullopt;
  constexpr double trial = 1024;
  Facts part = stated.shape;
  part.set("vocab_size", trial);
  if (stated.counted_layers > 0) {
    part.set("num_hidden_layers", stated.counted_layers);
    part.set("tie_word_embeddings", "true");
  }
  const std::optional<ModelSummary> summary = summary_of(config_text(part));
  if (!summary) return std::nullopt;
  const double row = product(summary->hidden_size(), summary->tied_embeddings() ? 1 : 2);
  const double experts =
      product(summary->expert_layers(), summary->experts(), summary->expert_size(),
              summary->hidden_size(), summary->gated_mlp() ? 3 : 2);
  const double counted =
      as_double(summary->total_parameters()) - experts * (1 - stated.counted_experts);
  // The prediction modules have experts too, which the summary does not tell apart.
  if (stated.counted_layers == 0 && summary->prediction_modules() > 0) return std::nullopt;
  const double rows = trial + (stated.parameters - counted) / row;
  constexpr double most_rows = 1 << 20;
  return rows >= trial && rows <= most_rows ? std::optional(std::round(rows)) : std::nullopt;
}

// `is_partial` compares only what every kind of layer has.
bool has_shape(const ModelSummary& known, const ModelSummary& stated, bool is_partial) {
  const auto core = [](const ModelSummary& of) {
    return std::tuple(of.layers(), of.hidden_size(), of.heads(), of.experts(), of.expert_size(),
                      of.experts_per_token());
  };
  const auto rest = [](const ModelSummary& of) {
    return std::tuple(of.kv_heads(), of.head_dim(), of.gated_mlp(), of.tied_embeddings(),
                      of.expert_layers() == of.layers() ? 0 : of.mlp_size(), of.expert_layers(),
                      of.shared_expert_size(), of.latent_size(), of.recurrent_layers(),
                      of.windowed_layers(), of.indexer_layers());
  };
  const bool is_plain =
      known.recurrent_layers() + known.windowed_layers() + known.indexer_layers() == 0;
  return core(known) == core(stated) && (is_partial ? !is_plain : rest(known) == rest(stated));
}

ModelMatch model_of_shape(const StatedModel& stated, const fs::path& folder) {
  Facts shape = stated.shape;
  std::optional<double> vocabulary = shape.positive({"vocab_size"});
  // The name may be only a tokenizer's, which tells the vocabulary and nothing else.
  if (const auto named = summary_of(model_named(stated.name, folder), folder); named && !vocabulary)
    vocabulary = as_double(named->vocab_size());
  // With experts, the count is less exact, and so serves only where no built-in fits.
  const auto counted = vocabulary || stated.is_partial ? std::nullopt : counted_vocabulary(stated);
  if (counted && !shape.has("num_experts")) vocabulary = counted;
  shape.set("vocab_size", vocabulary.value_or(counted.value_or(1024)));
  ModelSummary own;
  try {
    own = summarize(load_model(config_text(shape)));
  } catch (const InputError& error) {
    return {.problem = error.what()};
  }
  std::vector<std::string> fitting;
  for (const ModelSummary& known : builtin_models()) {
    if (has_shape(known, own, stated.is_partial) &&
        own.prediction_modules() <= known.prediction_modules() &&
        (!vocabulary ||
         std::abs(*vocabulary / as_double(known.vocab_size()) - 1) < vocabulary_slack))
      fitting.push_back(known.name());
  }
  if (fitting.size() == 1 || (vocabulary && !fitting.empty())) return {fitting.front()};
  if (stated.is_partial)
    return {.problem = "its recurrent, sparse or windowed layers are not read"};
  if (!vocabulary && !counted) return {.problem = "the size of its vocabulary is missing"};
  return {config_text(shape)};
}

}  // namespace

ModelMatch match_model(const StatedModel& stated, const fs::path& models_folder) {
  if (!stated.shape.all().empty()) return model_of_shape(stated, models_folder);
  if (std::string named = model_named(stated.name, models_folder); !named.empty()) return {named};
  if (stated.parameters <= 0) return {};
  const auto distance = [&](const ModelSummary& known) {
    return std::abs(as_double(known.total_parameters()) / stated.parameters - 1);
  };
  const ModelSummary& nearest = *std::ranges::min_element(builtin_models(), {}, distance);
  return {distance(nearest) < parameter_slack ? nearest.name() : ""};
}

std::string format_in_name(const std::string& name) {
  std::vector<std::string> words;
  for (const std::string& word : words_of(name)) words.push_back(word.substr(word.rfind('.') + 1));
  // A bare FP4 is the format of the GPUs that its publisher makes.
  const std::string_view fp4 = name.starts_with("amd/") ? "mxfp4" : "nvfp4";
  const std::vector<std::pair<std::string_view, std::string_view>> formats = {
      {"nvfp4", "nvfp4"}, {"mxfp4", "mxfp4"}, {"fp4", fp4},       {"mxfp8", "mxfp8"},
      {"fp8", "fp8"},     {"w4a16", "w4a16"}, {"w8a16", "w8a16"}, {"int4", "w4a16"},
      {"w8a8", "int8"},   {"int8", "int8"},   {"awq", "w4a16"},   {"gptq", "w4a16"},
      {"bf16", "bf16"},   {"fp16", "fp16"}};
  // GPTQ quantises the weights alone.
  if (std::ranges::count(words, "gptq") > 0 && std::ranges::count(words, "int8") > 0)
    return "w8a16";
  for (const auto& [word, format] : formats) {
    if (std::ranges::count(words, word) > 0) return std::string(format);
  }
  return "";
}

}  // namespace rooftile::results
