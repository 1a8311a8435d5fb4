#pragma once

#include "base/files/byte_stream.h"
#include "readers/traces/profile.h"

namespace rooftile {

// Reads the SQLite export of Nsight Systems, with a rank for each GPU of each process. Names,
// counts and the GPU's properties go to `trace`. Another tool's database is refused by name.
std::vector<RankProfile> read_nsys_export(ByteStream& stream, std::string start,
                                          NanosecondClock& clock, Trace& trace);

}  // namespace rooftile
