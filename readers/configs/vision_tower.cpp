#include "readers/configs/vision_tower.h"

#include <cmath>

#include "readers/configs/class_defaults.h"
#include "readers/configs/layer_lists.h"

// The counts here are of weight matrices and position embeddings. Norms and biases are a thousandth
// of those.
namespace rooftile {
namespace {

constexpr Count colour_channels = 3;

// A size that may be given once, or as a list with the height first. 0 if it is missing.
Count side_of(const Config& config, Config::Keys keys, Count most) {
  const Node* found = config.find(keys);
  if (found != nullptr && !found->children.empty()) return count_at(*found, 0, most);
  return config.count(keys, most).value_or(0);
}

bool is_glm(const Config& tower) { return tower.word({"model_type"}).starts_with("glm4v"); }

Count block_parameters(const Config& tower, Count width) {
  const Count layers =
      tower.required({"num_hidden_layers", "depth", "vt_num_hidden_layers", "layers"},
                     most_layers) +
      tower.count({"num_global_layers"}, most_layers, 0).value_or(0);
  const double expansion = tower.number({"mlp_ratio"}, 16, 0);
  // GLM's intermediate_size is that of its projector.
  const Count mlp = expansion > 0
                        ? std::llround(expansion * as_double(width))
                        : tower.required({is_glm(tower) ? "out_hidden_size" : "intermediate_size",
                                          "vt_intermediate_size"},
                                         widest_part);
  const std::string type = tower.word({"model_type"});
  const bool gated =
      tower.word({"hidden_act"}) == "silu" || type == "pixtral" || type == "gemma4_vision";
  return layers * width *
         (4 * tower.required({"qkv_hidden_size"}, widest_part, width) + (gated ? 3 : 2) * mlp);
}

// The rows of the tables of positions.
Count position_rows(const Config& tower, Count patch) {
  if (tower.word({"position_embedding_type"}) == "rope" || tower.word({"model_type"}) == "pixtral")
    return 0;
  if (const auto rows = tower.count({"num_position_embeddings", "num_patches"}, largest_extent))
    return *rows;
  // Gemma 4 has a table for each axis.
  if (const auto rows = tower.count({"position_embedding_size"}, largest_extent)) return 2 * *rows;
  const Count side = tower.count({"init_pos_emb_height", "pos_emb_height"}, widest_head)
                         .value_or(side_of(tower, {"image_size"}, 16384) / patch);
  // Llama 3.2 has one more table for each tile in each arrangement of tiles.
  const Node* shapes = tower.find({"supported_aspect_ratios"});
  const Count arrangements =
      shapes != nullptr ? std::min<Count>(std::ssize(shapes->children), 256) + 1 : 0;
  return side * side * (1 + arrangements * tower.required({"max_num_tiles"}, 64, 1));
}

// What takes the tower's patches to the language model's width. `merging` has the keys for joining
// neighbouring patches.
Count projector_parameters(const Config& outer, const Config& tower, const Config& merging,
                           Count width, Count language) {
  const Count merge =
      std::max<Count>(1, side_of(merging, {"spatial_merge_size", "merge_kernel_size"}, 16));
  const Count joined = width * merge * merge;
  // MiniMax has one MLP before it joins patches, and another after.
  if (const auto inner = outer.count({"projector_hidden_size"}, widest_part); inner && merge > 1)
    return *inner * (width + (2 + merge * merge) * language);
  if (is_glm(tower))
    return language * (joined + language + 3 * tower.required({"intermediate_size"}, widest_part));
  if (merge > 1) {
    // Qwen3-VL has a further MLP for each of the inner layers that it also takes features from.
    const Node* taps = tower.find({"deepstack_visual_indexes"});
    return joined * (joined + language) *
           (1 + (taps != nullptr ? std::min(std::ssize(taps->children), most_layers) : 0));
  }
  if (const auto features = tower.count({"vision_output_dim"}, widest_part)) {
    // Llama 4 has an MLP before this one matrix.
    const Count inner = tower.count({"projector_input_dim"}, widest_part).value_or(0);
    return *features * language +
           inner * (tower.required({"intermediate_size"}, widest_part) + inner);
  }
  if (outer.find({"projector_hidden_act"}) == nullptr) return width * language;
  // LLaVA's MLP, before which Mistral joins patches by one matrix.
  const Count side = outer.count({"spatial_merge_size"}, 16).value_or(0);
  return side * side * width * width + (width + language) * language;
}

Count tower_parameters(const Config& outer, const Node& section, Count language_width) {
  const Node defaults = class_defaults(Config(section).word({"model_type"}), true);
  const Config tower(section, nullptr, &defaults);
  const Config merging = tower.section("img_token_compression_config").value_or(tower);
  // Qwen2-VL's hidden_size is the width after the projection.
  const Count width =
      tower.required({"embed_dim", "hidden_size", "vt_hidden_size", "width"}, widest_part);
  constexpr Count usual_patch = 14;
  const Count stated = side_of(tower, {"patch_size"}, 256);
  const Count patch = stated > 0 ? stated : usual_patch;
  const Count frames = merging.required({"temporal_patch_size"}, 16, 1);
  return block_parameters(tower, width) +
         width * (colour_channels * frames * patch * patch + position_rows(tower, patch)) +
         projector_parameters(outer, tower, merging, width, language_width);
}

}  // namespace

void read_vision_tower(const Config& outer, Model& model) {
  if (outer.node().find("audio_config") != nullptr)
    model.warnings.emplace_back("the audio encoder's memory is not counted");
  const Node* tower = outer.find({"vision_config"});
  if (tower == nullptr) return;
  model.multimodal = true;
  try {
    model.vision_parameters = tower_parameters(outer, *tower, model.hidden);
  } catch (const InputError& error) {
    model.warnings.push_back("the vision tower's memory is not counted: " +
                             std::string(error.what()));
  }
}

}  // namespace rooftile
