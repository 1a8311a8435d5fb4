#include "arch/binding_file.h"

#include <fmt/format.h>

#include <set>

#include "base/core/error.h"
#include "base/schema/stack.pb.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

namespace fs = std::filesystem;

// YAML cuts [cdiv(m, 128), 4] at every comma, so its items are put together again.
void join_items(Node& node) {
  if (node.kind != Node::Kind::list) return;
  std::vector<std::string> items;
  for (Node& item : node.children) {
    const bool is_list = item.kind == Node::Kind::list;
    join_items(item);
    items.push_back(is_list ? "[" + item.text + "]" : item.text);
  }
  node.kind = Node::Kind::scalar;
  node.text = fmt::format("{}", fmt::join(items, ", "));
  node.children.clear();
}

void require_values(const Node& map) {
  for (const Node& entry : map.children) {
    if (entry.kind != Node::Kind::null && entry.kind != Node::Kind::map) continue;
    throw InputError(
        entry.place,
        fmt::format("{} needs one value for {}. Inside {{ }}, YAML needs quotes around "
                    "a value with a comma",
                    map.key, in_quotes(entry.key)));
  }
}

// The schema's own maps would lose the capitals of these names, and split them at their dots.
void list_assignments(Node& map) {
  if (map.kind != Node::Kind::map) return;
  require_values(map);
  map.kind = Node::Kind::list;
  for (Node& entry : map.children) {
    join_items(entry);
    entry.text = entry.key + "=" + entry.text;
  }
}

// Puts `folder` before the path with which a text ends, from its character `start`.
void relocate(Node& node, std::size_t start, const fs::path& folder) {
  if (node.kind != Node::Kind::scalar) return;
  const fs::path path = folder / trim(std::string_view(node.text).substr(start));
  node.text = node.text.substr(0, start) + path.lexically_normal().string();
}

void expand_launch(Node& launch, const fs::path& folder) {
  static const std::set<std::string> sizes = {"grid", "block", "cluster_dims"};
  for (Node& entry : launch.children) {
    const std::string key = canonical_key(entry.key);
    if (sizes.contains(key)) join_items(entry);
    if (key == "arg" || key == "define") list_assignments(entry);
    if (key == "code" || key == "program" || key == "include_dir") relocate(entry, 0, folder);
    for (Node& item : entry.children) {
      if (key == "include_dir") relocate(item, 0, folder);
      if (const std::size_t marker = item.text.find(":@");
          key == "arg" && marker != std::string::npos)
        relocate(item, marker + 2, folder);
    }
  }
}

// What `describe --yaml` writes has the long form already.
void expand_definitions(Node& map) {
  for (Node& entry : map.children) {
    if (entry.kind == Node::Kind::map) continue;
    require_values({.key = map.key, .children = {entry}});
    join_items(entry);
    Node value = entry;
    value.key = "value";
    entry.kind = Node::Kind::map;
    entry.children = {std::move(value)};
  }
}

void require_names(const Node& node) {
  if (node.kind == Node::Kind::list || node.kind == Node::Kind::scalar)
    throw InputError(node.place, node.key + " are keyed by name; put a line 'NAME:' above each");
}

void expand_binding(Node& binding, const fs::path& folder) {
  Node lone{.kind = Node::Kind::map, .key = "main", .place = binding.place};
  std::vector<Node> own;
  for (Node& entry : binding.children) {
    const std::string key = canonical_key(entry.key);
    if (key == "let") expand_definitions(entry);
    if (key == "launches") {
      require_names(entry);
      for (Node& launch : entry.children) expand_launch(launch, folder);
    }
    const bool is_of_launch = schema::Binding::descriptor()->FindFieldByName(key) == nullptr &&
                              schema::BoundLaunch::descriptor()->FindFieldByName(key) != nullptr;
    (is_of_launch ? lone.children : own).push_back(std::move(entry));
  }
  binding.children = std::move(own);
  if (lone.children.empty()) return;
  if (binding.find("launches") != nullptr) {
    throw InputError(lone.children.front().place,
                     lone.children.front().key + " belongs inside one of the launches");
  }
  expand_launch(lone, folder);
  binding.children.push_back(
      {.kind = Node::Kind::map, .key = "launches", .place = binding.place, .children = {lone}});
}

}  // namespace

void expand_bindings(Node& stack, const fs::path& folder) {
  for (Node& section : stack.children) {
    if (canonical_key(section.key) != "bindings") continue;
    require_names(section);
    for (Node& binding : section.children) expand_binding(binding, folder);
  }
}

}  // namespace rooftile
