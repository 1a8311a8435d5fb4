#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/schema/twins.pb.h"

namespace rooftile::compiled {

// The records of a file of twins, by name. Each is parsed when it is asked for, because most of a
// file is code that one row does not need.
class TwinFile {
 public:
  TwinFile(std::string text, std::string file);

  [[nodiscard]] std::vector<std::string> names() const;
  // Throws for a record that is damaged, or of a later version.
  [[nodiscard]] std::optional<schema::TwinRecord> find(const std::string& name) const;
  // FILE:LINE of a record that is there.
  [[nodiscard]] std::string place_of(const std::string& name) const;

 private:
  struct Line {
    std::size_t number = 0;
    std::size_t start = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] schema::TwinRecord parse(const Line& line) const;
  [[nodiscard]] std::string place_of(const Line& line) const;

  std::string text_;
  std::string file_;
  std::map<std::string, Line> lines_;
};

}  // namespace rooftile::compiled
