#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/files/byte_stream.h"

// Tells what kind of file a trace is.
namespace rooftile {

enum class TraceFormat : std::uint8_t { pytorch, nsys, rocprof, chakra, graph };

// How much of a file's beginning tells its format.
inline constexpr std::size_t telling_bytes = 4096;

inline constexpr std::string_view no_known_format =
    "is not a PyTorch profiler trace, an SQLite export of Nsight Systems, the JSON of rocprofv3, a "
    "Chakra trace or an operator graph";

// As in a result's trace_counts.
std::string_view name_of(TraceFormat format);

// The reader for a file that begins with `start`. Text in UTF-16 or UTF-32 is read to its end, and
// replaces `start` as UTF-8.
TraceFormat format_of(ByteStream& stream, std::string& start);

// `start` and the rest of the stream. The second also decodes them.
std::string rest_of_stream(ByteStream& stream, std::string start, Bytes limit);
std::string text_of_stream(ByteStream& stream, std::string start, Bytes limit);

// Throws if the file's name or its `head` is that of a profiler's format which has no reader, with
// how to get one that has.
void refuse_unread_format(const std::filesystem::path& file, std::string_view head);

}  // namespace rooftile
