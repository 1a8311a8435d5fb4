#include "readers/compiled/twins/twin_file.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "arch/catalog.h"
#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled {

TwinFile::TwinFile(std::string text, std::string file)
    : text_(std::move(text)), file_(std::move(file)) {
  constexpr std::string_view opening = R"({"name":")";
  std::size_t number = 0;
  for (std::size_t start = 0; start < text_.size();) {
    const std::size_t end = std::min(text_.find('\n', start), text_.size());
    const Line line{++number, start, end - start};
    std::string_view content = std::string_view(text_).substr(start, line.size);
    start = end + 1;
    // A writer that was killed leaves a piece of a line, and the next call writes it again.
    if (trim(content).empty() || opening.starts_with(content)) continue;
    if (content.starts_with(opening)) {
      content.remove_prefix(opening.size());
      lines_[std::string(content.substr(0, content.find('"')))] = line;
    } else {
      lines_[parse(line).name()] = line;
    }
  }
}

std::vector<std::string> TwinFile::names() const {
  std::vector<std::string> all;
  all.reserve(lines_.size());
  for (const auto& [name, line] : lines_) all.push_back(name);
  return all;
}

std::optional<schema::TwinRecord> TwinFile::find(const std::string& name) const {
  const auto found = lines_.find(name);
  return found != lines_.end() ? std::optional(parse(found->second)) : std::nullopt;
}

std::string TwinFile::place_of(const std::string& name) const { return place_of(lines_.at(name)); }

std::string TwinFile::place_of(const Line& line) const {
  return fmt::format("{}:{}", file_, line.number);
}

schema::TwinRecord TwinFile::parse(const Line& line) const {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  schema::TwinRecord record;
  if (!google::protobuf::util::JsonStringToMessage(text_.substr(line.start, line.size), &record,
                                                   options)
           .ok())
    throw InputError(place_of(line), "is no record of a twin or of its code; it may be cut short");
  if (record.version() != format_version) {
    throw InputError(place_of(line),
                     fmt::format("version {} is not one that this release reads; it reads {}",
                                 record.version(), format_version));
  }
  return record;
}

}  // namespace rooftile::compiled
