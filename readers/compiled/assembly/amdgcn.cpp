#include "readers/compiled/assembly/amdgcn.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/amdgcn_dispatch.h"

namespace rooftile::compiled {
namespace amdgcn {
namespace {

// Any instruction of the vector ALU takes a SIMD four cycles. The descriptions' `sm.vector_rate` is
// the vendor's fp32 peak, which from CDNA 3 on counts two multiply-adds packed in each.
double vector_weight(std::string_view target) {
  static const std::map<std::string_view, double> weights = {
      {"gfx90a", 1}, {"gfx942", 2}, {"gfx950", 2}};
  const auto found = weights.find(target);
  if (found == weights.end()) {
    throw InputError(unknown_choice("target", target, {"gfx90a", "gfx942", "gfx950"}));
  }
  return found->second;
}

bool only_takes_a_slot(const Instruction& instruction) {
  static const auto names = words_of(
      "s_nop v_nop s_sleep s_wakeup s_setprio s_sendmsg s_setreg_b32 s_setreg_imm32_b32 "
      "s_ttracedata");
  return std::ranges::count(names, instruction.name) > 0;
}

bool ends_block(const Instruction& instruction) {
  return instruction.name.starts_with("s_cbranch") || instruction.name == "s_branch" ||
         instruction.name == "s_setpc_b64" || instruction.name == "s_endpgm";
}

// Translates each basic block with the facts that hold at its start, and again whenever another way
// into it takes some of them away. Blocks that nothing reaches are left out.
class Reader {
 public:
  Reader(const Kernel& kernel, Listing& listing)
      : kernel_(kernel),
        listing_(listing),
        builder_(listing, vector_weight(kernel.target)),
        use_(memory_use(kernel)) {
    blocks_[0];
    blocks_[kernel.instructions.size()];
    for (std::size_t at = 0; at < kernel.instructions.size(); ++at) {
      if (!ends_block(kernel.instructions[at])) continue;
      blocks_[at + 1];
      if (const auto target = target_of(at)) blocks_[*target];
    }
    Instruction start = kernel.instructions.front();
    start.name = "dispatch";
    builder_.begin(start);
    start_wavefront(builder_, kernel);
    listing.statements = builder_.take_statements();
  }

  void read() {
    flow_to(0);
    while (!waiting_.empty()) translate_block(waiting_.extract(waiting_.begin()).value());
    std::vector<Statement>& all = listing_.statements;
    for (auto& [start, block] : blocks_) {
      block.first_statement = all.size();
      std::ranges::move(block.statements, std::back_inserter(all));
    }
    for (Statement& statement : all) {
      if (auto* branch = std::get_if<Branch>(&statement.effect)) {
        branch->targets[0] = blocks_.at(branch->targets[0]).first_statement;
      }
    }
  }

 private:
  struct Block {
    std::optional<Facts> facts;
    std::vector<Statement> statements;  // whose branches name instructions at first
    std::size_t first_statement = 0;
  };

  // A branch too far for 16 bits adds "(label-here)" to the program counter, and then jumps there.
  [[nodiscard]] std::optional<std::size_t> target_of(std::size_t at) const {
    const bool is_far = kernel_.instructions[at].name == "s_setpc_b64" && at > 0;
    const std::vector<Argument>& arguments = kernel_.instructions[is_far ? at - 1 : at].arguments;
    if (arguments.empty()) return std::nullopt;
    std::string_view label = arguments.back().symbol;
    if (is_far && label.starts_with('(')) label = label.substr(1, label.find('-') - 1);
    const auto found = kernel_.labels.find(label);
    return found == kernel_.labels.end() ? std::nullopt : std::optional(found->second);
  }

  void flow_to(std::size_t start) {
    std::optional<Facts>& facts = blocks_.at(start).facts;
    if (facts && !facts->meet(builder_.facts)) return;
    if (!facts) facts = builder_.facts;
    if (start < kernel_.instructions.size()) waiting_.insert(start);
  }

  void translate_block(std::size_t start) {
    const std::size_t end = blocks_.upper_bound(start)->first;
    Block& block = blocks_.at(start);
    builder_.facts = *block.facts;
    for (std::size_t at = start; at < end; ++at) {
      const Instruction& instruction = kernel_.instructions[at];
      builder_.begin(instruction);
      try {
        if (translate(at)) continue;
      } catch (const InputError& error) {
        throw InputError(listing_.where(builder_.statement()),
                         fmt::format("in {}, {}", in_quotes(instruction.name), error.what()));
      }
      throw InputError(listing_.where(builder_.statement()),
                       "unknown instruction " + in_quotes(instruction.name));
    }
    block.statements = builder_.take_statements();
    const Instruction& last = kernel_.instructions[end - 1];
    if (const auto* branch = std::get_if<Branch>(&block.statements.back().effect)) {
      flow_to(branch->targets[0]);
    }
    if (!ends_block(last) || last.name.starts_with("s_cbranch")) flow_to(end);
  }

  bool translate(std::size_t at) {
    const Instruction& instruction = kernel_.instructions[at];
    if (instruction.name.starts_with("v_mfma_") || instruction.name.starts_with("v_smfmac_")) {
      return translate_matrix(builder_, instruction, kernel_.target);
    }
    if (instruction.unit == "v" && !instruction.arguments.empty()) {
      return translate_exchange(builder_, instruction) || translate_vector(builder_, instruction);
    }
    if (instruction.unit == "ds" && translate_exchange(builder_, instruction)) return true;
    if (translate_memory(builder_, instruction, use_)) return true;
    builder_.statement().issue.other = 1;
    return control(at) || (instruction.unit == "s" && translate_scalar(builder_, kernel_, at));
  }

  bool control(std::size_t at) {
    const Instruction& instruction = kernel_.instructions[at];
    Statement& statement = builder_.statement();
    if (instruction.name == "s_endpgm") {
      statement.effect = Exit{};
    } else if (instruction.name == "s_barrier") {
      statement.effect = Barrier{};
    } else if (instruction.name == "s_trap" || instruction.name == "s_swappc_b64") {
      statement.guard = builder_.active().operand;
      statement.effect = Refusal{instruction.name == "s_trap"
                                     ? "the kernel traps"
                                     : "the kernel calls a function: an assertion failed, it "
                                       "prints, or a function is marked noinline"};
    } else if (ends_block(instruction)) {
      return branch(at);
    } else {
      return only_takes_a_slot(instruction);
    }
    return true;
  }

  bool branch(std::size_t at) {
    const std::string_view stem = kernel_.instructions[at].stem;
    Value taken = builder_.number(1, bit);
    if (stem == "cbranch_scc0" || stem == "cbranch_scc1") {
      taken = stem.ends_with('1') ? builder_.scc() : ~builder_.scc();
    } else if (stem == "cbranch_vccz" || stem == "cbranch_vccnz" || stem == "cbranch_execz" ||
               stem == "cbranch_execnz") {
      const Value own = builder_.mask({.first = contains(stem, "vcc") ? vcc : exec, .count = 2});
      const Value any = own.is_constant() ? own : unequal(ballot(own), 0);
      taken = stem.ends_with("nz") ? any : ~any;
    } else if (stem.starts_with("cbranch")) {
      return false;
    }
    const std::optional<std::size_t> target = target_of(at);
    if (!target) throw InputError("the target is not a label of the entry");
    if (taken.is(0)) return true;
    builder_.statement().guard = taken.operand;
    builder_.statement().effect = Branch{.targets = {*target}};
    return true;
  }

  const Kernel& kernel_;
  Listing& listing_;
  Builder builder_;
  MemoryUse use_;
  std::map<std::size_t, Block> blocks_;  // by their first instructions, and one for the end
  std::set<std::size_t> waiting_;
};

}  // namespace
}  // namespace amdgcn

Listing read_amdgcn(std::string_view text, const std::string& entry) {
  const amdgcn::Kernel kernel = amdgcn::parse_kernel(text, entry);
  Listing listing;
  listing.entry = entry;
  listing.files = kernel.files;
  listing.warp_size = 64;
  listing.scheduled = true;
  std::optional<amdgcn::Reader> reader;
  try {
    amdgcn::read_metadata(kernel, listing);
    reader.emplace(kernel, listing);
  } catch (const InputError& error) {
    throw InputError("the assembly of " + entry, error.what());
  }
  reader->read();
  return listing;
}

}  // namespace rooftile::compiled
