#pragma once

#include "base/files/byte_stream.h"
#include "readers/traces/profile.h"

namespace rooftile {

// Reads the JSON of rocprofv3, with a rank for each GPU of each process. Names, counts and the
// GPU's properties go to `trace`.
std::vector<RankProfile> read_rocprof_results(ByteStream& stream, std::string start,
                                              NanosecondClock& clock, Trace& trace);

}  // namespace rooftile
