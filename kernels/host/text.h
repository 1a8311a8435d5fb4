// How values are spelled in files and messages.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/common/numbers.h"
#include "kernels/common/shapes.h"
#include "kernels/reference/arguments.h"

namespace rooftile::measure {

std::string name(Dtype dtype);
std::string name(Layout layout);
std::string name(Instruction instruction);
std::string name(RowwiseOp op);
std::string name(CollectiveOp op);

/// Six significant digits, whatever the locale.
std::string decimal(double value);

/// "NVIDIA H100 80GB HBM3" becomes "nvidia-h100-80gb-hbm3".
std::string slug(std::string_view text);

/// In quotes only if it needs them, as in RFC 4180.
std::string csv_cell(std::string_view text);

std::string json_string(std::string_view text);
/// The items and the values are JSON already.
std::string json_list(const std::vector<std::string>& items);
std::string json_object(const std::vector<std::pair<std::string, std::string>>& members);

std::string hexadecimal(std::span<const std::byte> bytes);
/// Sixteen digits that tell texts apart.
std::string digest(std::string_view text);

/// Empty if there is no such file.
std::string content_of(const std::string& path);

}  // namespace rooftile::measure
