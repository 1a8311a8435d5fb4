#include "app/cli/open_study.h"

#include "app/cli/common_options.h"
#include "app/report/pictures.h"
#include "app/report/study_text.h"

namespace rooftile {

Arguments portable_arguments(Arguments arguments) {
  const auto full = [](const std::filesystem::path& path) {
    return std::filesystem::absolute(path).lexically_normal();
  };
  arguments.document = document_of(arguments);
  arguments.document->folder = full(arguments.document->folder / "study").parent_path();
  for (const std::string name : {"calibration", "models"}) {
    const std::string path = arguments.value(name);
    if (std::error_code ignored; path != "none" && std::filesystem::exists(path, ignored))
      arguments.options[name] = {full(path)};
  }
  return arguments;
}

OpenStudy::OpenStudy(const Arguments& portable)
    : simulator(simulator_options_of(portable)),
      sweep(read_study(parse_document(portable.document->text, portable.words.front()),
                       portable.document->folder, scenario_of(portable)),
            simulator) {}

Answer store_answer(const std::filesystem::path& file, JsonMembers members) {
  Store store(file);
  const StoreSummary summary = summarize(store);
  members.emplace(members.begin(), "version", json_number(format_version));
  for (auto& member : summary_json(summary)) members.push_back(std::move(member));
  Answer answer = answer_of(summary_text(summary, file), members);
  answer.pictures = [path = std::filesystem::absolute(file)] { return store_pictures(path); };
  return answer;
}

}  // namespace rooftile
