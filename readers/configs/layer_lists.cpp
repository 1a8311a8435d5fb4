#include "readers/configs/layer_lists.h"

#include <fmt/format.h>

#include <sstream>

#include "base/text/text.h"

namespace rooftile {

const Node* list_of_layers(const Config& config, Config::Keys keys, const Model& model) {
  const Node* list = config.find(keys);
  if (list == nullptr || list->children.size() >= model.layers.size()) return list;
  throw config.error(keys, fmt::format("has {} entries; list one for each of the {} layers",
                                       list->children.size(), model.depth()));
}

Count count_at(const Node& list, Count index, Count most, Count least) {
  Node holder{.kind = Node::Kind::map, .place = list.place, .children = {list.children[index]}};
  holder.children[0].key = list.key;
  const Config config(holder);
  if (const std::optional<Count> value = config.count({list.key}, most, least)) return *value;
  throw config.error({list.key}, "has a null entry; give it a whole number");
}

LayerNumbers::LayerNumbers(const Config& config, Config::Keys keys) {
  const Node* list = config.find(keys);
  if (list == nullptr) return;
  for (const Node& item : list->children) numbers_.insert(item.text);
  std::istringstream text(list->text);
  for (std::string item; std::getline(text, item, ',');) numbers_.emplace(trim(item));
}

}  // namespace rooftile
