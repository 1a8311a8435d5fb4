#include "readers/configs/quantization.h"

#include <fmt/format.h>

#include <algorithm>

#include "readers/configs/module_names.h"
#include "readers/configs/quantization_rules.h"

namespace rooftile {
namespace {

// The limit on layers x wildcard patterns, which keeps reading a config within seconds.
constexpr double most_pattern_trials = 1e5;

// Servers run a float32 checkpoint in 16 bits, and trainers in mixed precision.
void read_plain_format(const Config& config, const Config& outer, Model& model) {
  const Config::Keys keys = {"torch_dtype", "dtype"};
  const Config& owner = config.find(keys) != nullptr ? config : outer;
  const std::string text = owner.word(keys);
  if (text.empty() || text == "auto") return;
  try {
    model.dtype = canonical_precision(text);
  } catch (const InputError& error) {
    throw owner.error(keys, error.what());
  }
  if (size_of(parse_precision(model.dtype).weight) > Bytes(2)) model.dtype = "bf16";
  model.unquantized = parse_precision(model.dtype).result;
}

// The quantisation sections in order of precedence. ModelOpt's file comes first, because its
// config.json can still hold the quantization_config of the checkpoint that it started from.
std::vector<Config> format_sections(const Config& config, const Config& outer) {
  std::vector<Config> sections;
  for (const std::string_view key : {"hf_quant_config", "quantization_config", "compression_config",
                                     "quantize_config", "quant_config", "quantization"}) {
    for (const Config* owner : {&outer, &config}) {
      const Node* found = owner->find({key});
      if (found == nullptr || (found->kind == Node::Kind::map && found->children.empty())) continue;
      const Config section(*found);
      sections.push_back(section.section("quantization").value_or(section));
    }
  }
  return sections;
}

MatrixFormat format_of(const std::vector<std::string>& names, const QuantizationRules& rules,
                       const MatrixFormat& otherwise) {
  std::size_t first = rules.formats.size();
  for (const std::string& name : names)
    first = std::min(first, rules.patterns.find(name).value_or(first));
  return first < rules.formats.size() ? rules.formats[first] : otherwise;
}

// A fused matrix is multiplied in the format of its largest part, and each part has its own size.
MatrixFormat format_of(const Model& model, Count index, const Matrix& matrix,
                       const QuantizationRules& rules) {
  const MatrixFormat& otherwise = matrix.role == Role::expert ? rules.experts : rules.others;
  if (rules.formats.empty()) return otherwise;
  std::optional<MatrixFormat> largest;
  Bytes excess;
  for (const Module& module : modules_of(model, index, matrix)) {
    const MatrixFormat part = format_of(module.names, rules, otherwise);
    if (!largest) largest = part;
    excess += (part.size - largest->size) * module.share;
  }
  return {largest->precision, largest->size + excess};
}

std::string shorthand_of(const Precision& precision) {
  if (precision.weight == DType::int4) return "w4a16";
  if (size_of(precision.weight) == Bytes(1) && precision.activation == DType::bf16) return "w8a16";
  return std::string(name_of(precision.weight));
}

// DeepSeek-V4 states the format of its experts beside a method of block FP8 for the rest.
void read_expert_format(const Config& config, QuantizationRules& rules) {
  const std::string name = config.word({"expert_dtype"});
  if (name.empty() || name == "fp8" || rules.experts.precision.weight != DType::fp8_block) return;
  if (name != "fp4") throw config.error({"expert_dtype"}, "is not understood; use fp4 or fp8");
  rules.experts = {{DType::mxfp4}, size_of(DType::mxfp4)};
}

// ModelOpt can quantise the experts of a block-FP8 checkpoint again. What it leaves alone is then
// still in FP8.
void keep_earlier_format(const Config& config, QuantizationRules& rules) {
  const Node* section = config.find({"quantization_config"});
  if (section == nullptr || section->find("moe_quant_algo") == nullptr ||
      section->find("weight_block_size") == nullptr)
    return;
  const MatrixFormat earlier{{DType::fp8_block, DType::fp8_block}, size_of(DType::fp8_block)};
  std::ranges::replace(rules.formats, MatrixFormat{}, earlier);
  rules.others = earlier;
  if (rules.experts == MatrixFormat{}) rules.experts = earlier;
}

void read_weight_formats(const Config& config, const Config& stated, Model& model) {
  QuantizationRules rules = read_quantization_rules(stated);
  keep_earlier_format(config, rules);
  read_expert_format(stated.find({"expert_dtype"}) != nullptr ? stated : config, rules);
  if (product(rules.patterns.wildcards(), model.depth()) > most_pattern_trials) {
    throw InputError(stated.node().place,
                     fmt::format("has over {:.0f} patterns with wildcards, too many to follow",
                                 most_pattern_trials / as_double(model.depth())));
  }
  if (model.experts.count == 0 && rules.others == MatrixFormat{}) rules.others = rules.experts;
  Quantization& quantization = model.quantization;
  std::map<Precision, double> parameters;
  for (Count index = 0; index < model.depth() + std::ssize(model.predictors.layers); ++index) {
    const bool predicts = index >= model.depth();
    Layer& layer = predicts ? model.predictors.layers[index - model.depth()] : model.layers[index];
    std::map<std::string_view, MatrixFormat> formats;
    for (const Matrix& matrix : shard_of(model, layer, {}).matrices) {
      if (matrix.role == Role::plain) continue;
      const MatrixFormat& format = formats[matrix.name] = format_of(model, index, matrix, rules);
      if (!predicts && format.precision != Precision{})
        parameters[format.precision] += as_double(matrix.values());
    }
    auto known = std::ranges::find(quantization.layers, formats);
    if (known == quantization.layers.end()) known = quantization.layers.insert(known, formats);
    layer.formats = static_cast<int>(known - quantization.layers.begin());
  }
  if (parameters.empty()) {
    if (!rules.names_targets) return;
    throw InputError(stated.node().place,
                     "the modules that are quantised match none of the model's layers");
  }
  quantization.usual = std::ranges::max_element(parameters, {}, [](const auto& entry) {
                         return entry.second;
                       })->first;
  model.dtype = shorthand_of(*quantization.usual);
  if (!model.tied_embeddings)
    quantization.head = format_of({"lm_head", "language_model.lm_head"}, rules, rules.head);
}

}  // namespace

void read_formats(const Config& config, const Config& outer, Model& model) {
  read_plain_format(config, outer, model);
  Quantization& quantization = model.quantization;
  std::vector<Config> sections;
  try {
    sections = format_sections(config, outer);
    for (const Config& section : sections) {
      if (!quantization.usual) read_weight_formats(config, section, model);
    }
    // ChatGLM's own code quantises by this key, in a format that no inference server loads.
    if (const Node* bits = outer.find({"quantization_bit"}); bits != nullptr && bits->text != "0")
      throw outer.error({"quantization_bit"}, "is not understood");
  } catch (const InputError& error) {
    quantization.unknown_weights = error.what();
  }
  try {
    sections.insert(sections.end(), {outer, config});
    for (const Config& section : sections) {
      if (!quantization.cache) quantization.cache = read_cache_format(section);
    }
    // DeepSeek-V4 was trained with its keys in FP8, and servers keep them so.
    if (!quantization.cache && model.type == "deepseek_v4") quantization.cache = DType::fp8;
  } catch (const InputError& error) {
    quantization.unknown_cache = error.what();
  }
}

}  // namespace rooftile
