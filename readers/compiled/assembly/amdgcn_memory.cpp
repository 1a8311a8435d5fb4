#include <algorithm>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/amdgcn_units.h"

namespace rooftile::compiled::amdgcn {
namespace {

using Kind = Access::Kind;

// What an instruction's name says that it moves.
struct Transfer {
  Kind kind = Kind::load;
  int bytes = 4;
  bool is_signed = false;
  bool is_half = false;  // it fills or stores one half of a register
  bool is_upper = false;
};

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<Transfer> plain_transfer(Kind kind, std::string_view size) {
  static const std::map<std::string_view, int> sizes = {
      {"byte", 1},     {"ubyte", 1},     {"sbyte", 1},   {"short", 2},    {"ushort", 2},
      {"sshort", 2},   {"dword", 4},     {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16},
      {"dwordx8", 32}, {"dwordx16", 64}, {"b8", 1},      {"u8", 1},       {"i8", 1},
      {"b16", 2},      {"u16", 2},       {"i16", 2},     {"b32", 4},      {"b64", 8},
      {"b96", 12},     {"b128", 16}};
  Transfer transfer{.kind = kind};
  transfer.is_upper = take_suffix(size, "_hi");
  transfer.is_half = take_suffix(size, "_d16");
  const auto found = sizes.find(size);
  if (found == sizes.end() || (transfer.is_half && found->second > 2)) return std::nullopt;
  transfer.bytes = found->second;
  transfer.is_signed = size == "sbyte" || size == "sshort" || size.starts_with('i');
  return transfer;
}

std::optional<Transfer> atomic_transfer(const Instruction& instruction, std::string_view stem) {
  static const auto operations = words_of(
      "add sub rsub inc dec min max smin smax umin umax and or xor mskor swap cmpswap wrxchg cmpst "
      "pk_add");
  const bool is_wide = take_suffix(stem, "_x2") || instruction.source_type.ends_with("64");
  if (std::ranges::count(operations, stem) == 0) return std::nullopt;
  return Transfer{.kind = Kind::atomic, .bytes = is_wide ? 8 : 4};
}

// The name without its unit, as "load_dword".
std::string_view action_of(const Instruction& instruction) {
  return instruction.name.substr(instruction.name.find('_') + 1);
}

std::optional<Transfer> global_transfer(const Instruction& instruction) {
  std::string_view action = action_of(instruction);
  if (take_prefix(action, "load_")) {
    take_prefix(action, "lds_");
    return plain_transfer(loads_to_lds(instruction) ? Kind::copy : Kind::load, action);
  }
  if (take_prefix(action, "store_")) return plain_transfer(Kind::store, action);
  std::string_view stem = instruction.stem;
  return take_prefix(stem, "atomic_") ? atomic_transfer(instruction, stem) : std::nullopt;
}

Access at_address(Value address, Word offset, Word window = 0) {
  Access access;
  access.address = address.operand;
  access.offset = offset;
  access.window = window;
  return access;
}

// Sets the statement's effect. `data` is the registers that are loaded or stored.
void perform(Builder& builder, Access access, const Transfer& transfer, const Argument& data) {
  access.kind = transfer.kind;
  access.bytes = transfer.bytes;
  registers(data, (transfer.bytes + 3) / 4);
  if (transfer.kind == Kind::store) {
    for (int index = 0; index < data.count; ++index) {
      const Value value = builder.part(data, index);
      access.data.push_back((transfer.is_upper ? value >> 16 : value).operand);
    }
    builder.statement().effect = std::move(access);
    return;
  }
  access.data = builder.fill(data);
  builder.statement().effect = std::move(access);
  if (!transfer.is_signed && !transfer.is_upper) return;
  builder.follow();
  const Value loaded = builder.part(data, 0);
  if (transfer.is_signed) builder.write(data, extract(loaded.as(s32), 0, Word{8} * transfer.bytes));
  // With the ECC that all these chips have on, a load of one half clears the other.
  if (transfer.is_half) builder.write(data, transfer.is_upper ? loaded << 16 : loaded & 0xffff);
}

// An atomic that returns nothing has no `result`.
void perform_atomic(Builder& builder, Access access, const Transfer& transfer,
                    const Argument& operand, const Argument* result) {
  builder.note_read(registers(operand));
  access.kind = Kind::atomic;
  access.bytes = transfer.bytes;
  if (result != nullptr) {
    const int count = std::min(registers(*result).count, transfer.bytes / 4);
    access.data = builder.fill({.first = result->first, .count = count});
  }
  builder.statement().effect = std::move(access);
}

bool load_scalars(Builder& builder, const Instruction& instruction) {
  std::string_view action = action_of(instruction);
  if (!take_prefix(action, "load_")) return false;
  const std::optional<Transfer> transfer = plain_transfer(Kind::load, action);
  if (!transfer) return false;
  const Value address =
      builder.read(registers(instruction.at(1), 2), u64) + builder.read(instruction.at(2), u64);
  perform(builder, at_address(address, instruction.number("offset")), *transfer, instruction.at(0));
  return true;
}

// ds_read2 and ds_write2 count their two offsets in elements, or in 64 of them.
void access_lds_twice(Builder& builder, const Instruction& instruction, const Transfer& transfer) {
  const bool loads = transfer.kind == Kind::load;
  const Word stride = Word{contains(instruction.stem, "st64") ? 64U : 1U} * transfer.bytes;
  Value base = builder.read(instruction.at(loads ? 1 : 0), u32);
  // The first load may replace the address.
  if (loads) base = apply(Function::move, base);
  const int count = std::max(transfer.bytes / 4, 1);
  for (int index = 0; index < 2; ++index) {
    if (index > 0) builder.follow();
    builder.statement().guard = builder.active().operand;
    const Argument data =
        loads ? Argument{.first = registers(instruction.at(0), 2 * count).first + index * count,
                         .count = count}
              : instruction.at(1 + index);
    const Word offset = instruction.number(index == 0 ? "offset0" : "offset1") * stride;
    perform(builder, at_address(base, offset, shared_window), transfer, data);
  }
}

bool access_lds(Builder& builder, const Instruction& instruction) {
  std::string_view action = action_of(instruction);
  std::string_view stem = instruction.stem;
  const bool returns = take_suffix(stem, "_rtn");
  const bool loads = take_prefix(action, "read");
  const bool stores = take_prefix(action, "write");
  const bool twice = take_prefix(action, "2st64") || take_prefix(action, "2");
  const bool transposes = contains(action, "_tr_");
  take_prefix(action, "_");
  const std::optional<Transfer> transfer =
      loads || stores
          ? plain_transfer(loads ? Kind::load : Kind::store, action.substr(0, action.find("_tr_")))
          : atomic_transfer(instruction, stem);
  if (!transfer) return false;
  if (twice) {
    access_lds_twice(builder, instruction, *transfer);
    return true;
  }
  builder.statement().guard = builder.active().operand;
  const std::size_t at = loads || returns ? 1 : 0;
  Access access = at_address(builder.read(instruction.at(at), u32), instruction.number("offset"),
                             shared_window);
  // Like ldmatrix, a transposing read leaves in a lane what the others' addresses held.
  if (transposes) access.lanes = 64;
  if (transfer->kind == Kind::atomic) {
    perform_atomic(builder, access, *transfer, instruction.at(at + 1),
                   returns ? &instruction.at(0) : nullptr);
  } else {
    perform(builder, access, *transfer, instruction.at(loads ? 0 : 1));
  }
  return true;
}

// The descriptor has a 48-bit base in its first two registers and a size in its third.
Access buffer_access(Builder& builder, const Instruction& instruction, std::size_t at,
                     const MemoryUse& use) {
  const Argument descriptor = registers(instruction.at(at + 1), 4);
  const Value own = builder.read(instruction.at(at), u32) + instruction.number("offset");
  const Value common = builder.read(instruction.at(at + 2), u32);
  // Scratch interleaves the lanes, so that the scalar offset counts the bytes of all 64.
  if (descriptor.first == use.scratch_buffer) {
    return at_address(common.is(0) ? own : own + (common >> 6), 0, local_window);
  }
  const Value base = apply(Function::multiply_add, (builder.part(descriptor, 1) & 0xffff).as(u64),
                           Word{1} << 32, builder.part(descriptor, 0));
  const Value offset = own.as(u64) + common;
  Access access = at_address(base + offset, 0);
  access.in_bounds = less(offset, builder.part(descriptor, 2)).operand;
  return access;
}

// A 64-bit address in the lanes, or a 32-bit offset in them from a scalar base.
Access flat_access(Builder& builder, const Instruction& instruction, const Argument& own,
                   const Argument& common) {
  const Word offset = instruction.number("offset");
  if (instruction.unit == "scratch") {
    return at_address(builder.read(own, u32) + builder.read(common, u32), offset, local_window);
  }
  return at_address(builder.read(own, u64) + builder.read(common, u64), offset);
}

// The lanes' data lands side by side from the address in m0, in slots of 4 or 16 bytes.
void copy_to_lds(Builder& builder, const Instruction& instruction, Access access, int bytes) {
  const Value start = builder.read(m0) + instruction.number("offset");
  const Value offset = apply(Function::multiply_add, builder.lane(), bytes <= 4 ? 4 : 16, start);
  access.kind = Kind::copy;
  access.bytes = bytes;
  access.destination = offset.operand;
  builder.statement().effect = std::move(access);
  builder.statement().queue = Queue::copies;
  builder.statement().commits = true;
}

bool access_global(Builder& builder, const Instruction& instruction, const MemoryUse& use) {
  const std::optional<Transfer> transfer = global_transfer(instruction);
  if (!transfer) return false;
  const Kind kind = transfer->kind;
  const bool is_buffer = instruction.unit == "buffer";
  const bool returns = kind == Kind::load ||
                       (kind == Kind::atomic && (instruction.has("sc0") || instruction.has("glc")));
  const bool sends = kind == Kind::store || kind == Kind::atomic;
  // A buffer instruction has its data first. The others have any result, the address, and then any
  // value that they send.
  const std::size_t address_at = (is_buffer ? kind != Kind::copy : returns) ? 1 : 0;
  const std::size_t sent_at = is_buffer ? 0 : address_at + 1;
  const Argument none{.kind = Argument::Kind::off};
  Access access = is_buffer ? buffer_access(builder, instruction, address_at, use)
                            : flat_access(builder, instruction, instruction.at(address_at),
                                          instruction.unit == "flat"
                                              ? none
                                              : instruction.at(sent_at + (sends ? 1 : 0)));
  access.through_l1 = !instruction.has("sc1") && !instruction.has("glc") && !instruction.has("nt");
  builder.statement().guard = builder.active().operand;
  if (kind == Kind::copy) {
    copy_to_lds(builder, instruction, access, transfer->bytes);
    return true;
  }
  if (kind == Kind::atomic) {
    perform_atomic(builder, access, *transfer, instruction.at(sent_at),
                   returns ? &instruction.at(0) : nullptr);
  } else {
    perform(builder, access, *transfer, instruction.at(sends ? sent_at : 0));
  }
  // vmcnt counts every access, so each of the others is an empty group among the copies.
  if (use.copies) {
    builder.follow();
    builder.statement().queue = Queue::copies;
    builder.statement().commits = true;
  }
  return true;
}

}  // namespace

bool loads_to_lds(const Instruction& instruction) {
  return instruction.has("lds") || contains(instruction.name, "_load_lds_");
}

bool translate_memory(Builder& builder, const Instruction& instruction, const MemoryUse& use) {
  static const auto cache_controls = words_of(
      "buffer_inv buffer_invl2 buffer_wbl2 buffer_wbinvl1 buffer_wbinvl1_vol s_dcache_inv "
      "s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol s_icache_inv");
  if (instruction.name == "s_waitcnt") {
    builder.statement().issue.other = 1;
    // The packed form has vmcnt's six bits in two places.
    std::optional<Word> pending;
    if (instruction.has("vmcnt")) pending = instruction.number("vmcnt") & 63;
    for (const Argument& packed : instruction.arguments) {
      pending = (packed.narrow & 15) | (packed.narrow >> 10 & 48);
    }
    if (use.copies && pending) {
      builder.statement().effect = QueueWait{Queue::copies, static_cast<Count>(*pending)};
    }
    return true;
  }
  const std::string_view unit = instruction.unit;
  if (unit == "ds") return access_lds(builder, instruction);
  if (instruction.arguments.empty() && std::ranges::count(cache_controls, instruction.name) > 0) {
    builder.statement().issue.other = 1;
    return true;
  }
  if (unit == "s") return load_scalars(builder, instruction);
  return (unit == "global" || unit == "flat" || unit == "buffer" || unit == "scratch") &&
         access_global(builder, instruction, use);
}

}  // namespace rooftile::compiled::amdgcn
