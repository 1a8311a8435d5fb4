#pragma once

#include "base/files/byte_stream.h"
#include "readers/traces/profile.h"

namespace rooftile {

// Reads one rank's PyTorch profiler trace. Names, shapes, counts and GPU properties go to `trace`.
// `origin` is the first timestamp read from any rank's file, in microseconds.
RankProfile read_profile(ByteStream& stream, std::string start, std::optional<double>& origin,
                         Trace& trace);

}  // namespace rooftile
