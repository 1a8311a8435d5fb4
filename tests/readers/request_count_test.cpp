#include "readers/requests/request_count.h"

#include <gmock/gmock.h>

#include "base/core/error.h"
#include "tests/support/files.h"

namespace rooftile::testing {
namespace {

bool is_refused(const std::string& start, const std::string& record, int records) {
  std::string text = start;
  for (int copy = 0; copy < records; ++copy) text += record;
  const ScratchFolder folder;
  try {
    refuse_long_trace(folder.write("trace", text), 1000);
    return false;
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), ::testing::HasSubstr("may have 1000 requests"));
    return true;
  }
}

TEST(RequestCount, CountsRecordsAndNotTheLinesOrBracesInsideThem) {
  for (const auto& [start, record] : std::vector<std::pair<std::string, std::string>>{
           {"input_tokens,output_tokens\n", "1,2\r\n\r\n,\n"},
           {"prompt,input_tokens,output_tokens\n", "\"a\nb\nc\",1,2\n"},
           {"", R"({"text": "\"}{", "usage": {"prompt_tokens": 1}})"
                "\n"},
           {"\xEF\xBB\xBF[", "{\n\"a\": 1,\n\"b\": {}\n},\n"}}) {
    EXPECT_FALSE(is_refused(start, record, 1000)) << record;
    EXPECT_TRUE(is_refused(start, record, 1200)) << record;
  }
}

}  // namespace
}  // namespace rooftile::testing
