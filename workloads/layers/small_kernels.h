#pragma once

#include "workloads/layers/pass.h"

// What differs between servers in a layer: the small kernels that some of them fuse, and the parts
// that some run on a second stream. A decoding pass spends much of its time on these.
namespace rooftile {

// Adds an elementwise kernel over `value` for each name, in a server that does not fuse `group`.
void add_unfused(const Pass& pass, Fusion group, std::initializer_list<std::string_view> names,
                 const Value& value);

// Whether the server runs `part` on a second stream in this pass.
bool overlaps(const Pass& pass, Overlap part);
// Adds what `body` adds, on the second stream if the server overlaps `part`. The work that is added
// next runs beside it, until Tape::join.
void beside_next(const Pass& pass, Overlap part, const std::function<void()>& body);

// Whether the norm after a sublayer runs inside that sublayer's all-reduce.
bool norms_in_all_reduce(const Pass& pass);

}  // namespace rooftile
