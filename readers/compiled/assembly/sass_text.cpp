#include "readers/compiled/assembly/sass_text.h"

#include <charconv>
#include <map>
#include <unordered_map>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled::sass {
namespace {

// The pipes are those of Nsight Compute's documentation, and the rates those of the CUDA
// Programming Guide. Accesses and products are timed from the PTX, where their operands are known.
const std::unordered_map<std::string, Issue>& issues() {
  static const auto table = [] {
    const std::vector<std::pair<Issue, std::string_view>> classes = {
        {{.vector = 1},
         "FADD FADD32I FMUL FMUL32I FFMA FFMA32I FSWZADD FHADD FHFMA HADD2 HADD2_32I HMUL2 "
         "HMUL2_32I HFMA2 HFMA2_32I IMAD IMUL IMUL32I IDP IDP4A VIADD"},
        {{.vector = 2, .other = -1}, "FADD2 FMUL2 FFMA2 DADD DMUL DFMA DSETP DMNMX"},
        {{.integer = 1},
         "IADD IADD3 IADD32I IABS IMNMX ISCADD ISETP LEA LOP LOP3 LOP32I SHF SHL SHR BMSK SGXT "
         "PRMT "
         "SEL MOV MOV32I PLOP3 PSETP P2R R2P FSEL FSET FSETP FMNMX FMNMX3 FCHK HSET2 HSETP2 HMNMX2 "
         "VHMNMX VIMNMX VIMNMX3 VIADDMNMX VABSDIFF VABSDIFF4 F2FP F2IP I2FP I2I I2IP VOTE CS2R"},
        {{.special = 1}, "MUFU F2F F2I I2F FRND POPC FLO BREV"},
        {{.shuffles = 1}, "SHFL MOVM MATCH REDUX CREDUX"},
        {{.other = 1},
         "BRA BRX BRXU JMP JMX JMXU CALL RET EXIT BREAK BSSY BSYNC BMOV BPT KILL YIELD WARPSYNC "
         "ENDCOLLECTIVE NANOSLEEP NOP BAR B2R R2B DEPBAR LDGDEPBAR ARRIVES SYNCS MEMBAR FENCE "
         "ERRBAR CGAERRBAR CCTL CCTLL S2R S2UR R2UR VOTEU ELECT LEPC LDC LDCU CS2UR ACQBULK "
         "PREEXIT "
         "ACQSHMINIT WARPGROUP WARPGROUPSET QSPC RPCMOV PMTRIG UCGABAR_ARV UCGABAR_WAIT USETMAXREG "
         "USETSHMSZ UVIRTCOUNT ULDC ULEPC UMOV UIADD UIADD3 UIMAD ULEA ULOP ULOP3 ULOP32I UPLOP3 "
         "UPSETP "
         "UISETP USEL USHF USHL USHR USGXT UPRMT UBMSK UBREV UCLEA UFLO UPOPC UP2UR UR2UP UIABS "
         "UIMNMX UVIADD UVIMNMX UF2F UF2FP UF2I UF2IP UI2F UI2FP UI2I UI2IP UFADD UFMUL UFFMA "
         "UFMNMX "
         "UFRND UFSEL UFSET UFSETP UTMALDG UTMASTG UTMAREDG UTMAPF UTMACCTL UTMACMDFLUSH UBLKCP "
         "UBLKRED UBLKPF UTCBAR UTCCP UTCATOMSWS UTCSHIFT HGMMA IGMMA QGMMA UTCHMMA UTCIMMA "
         "UTCQMMA "
         "UTCOMMA UTCMXQMMA LDTM STTM LDT STT"},
        {{},
         "LD ST LDG STG LDS STS LDL STL LDSM STSM LDGSTS ATOM ATOMG ATOMS RED REDG HMMA IMMA QMMA "
         "OMMA"}};
    std::unordered_map<std::string, Issue> all;
    for (const auto& [issue, names] : classes) {
      for (const std::string& name : split(names, ' ')) all[name] = issue;
    }
    return all;
  }();
  return table;
}

int number_at(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

struct Jump {
  std::size_t from = 0;
  std::string_view operands;
  bool conditional = false;
};

class Parser {
 public:
  void read(std::string_view line) {
    if (line.starts_with("//## File")) {
      const std::size_t at = line.find("line ");
      if (at != std::string_view::npos) ptx_line_ = number_at(line.substr(at + 5));
    } else if (line.starts_with("/*") && contains(line, "*/")) {
      read_instruction(trim(line.substr(line.find("*/") + 2)));
    } else if (line.ends_with(':')) {
      labels_[line.substr(0, line.size() - 1)] = code_.instructions.size();
    }
  }

  Code finish() && {
    for (const Jump& jump : jumps_) link(jump);
    return std::move(code_);
  }

 private:
  void read_instruction(std::string_view line) {
    const bool guarded = line.starts_with('@');
    if (guarded) line = trim(line.substr(std::min(line.find(' '), line.size())));
    const std::string_view text = line.substr(0, line.find_first_of(" ;"));
    if (text.empty() || text.starts_with('.')) return;
    const std::string_view name = text.substr(0, text.find('.'));
    const std::size_t index = code_.instructions.size();
    code_.instructions.push_back({text, name, ptx_line_});
    code_.successors.push_back({index + 1});
    // The code for a warp that has diverged at a shuffle or a barrier is left out.
    if (contains(text, ".DIV")) return;
    const std::string_view operands = trim(line.substr(text.size()));
    if (name == "BRA" || name == "CALL" || name.starts_with("BRX")) {
      jumps_.push_back({index, operands, guarded || (name == "BRA" && !operands.starts_with('`'))});
    } else if (!guarded && (name == "EXIT" || name == "RET")) {
      code_.successors.back().clear();
    }
  }

  [[nodiscard]] std::vector<std::size_t> targets_in(std::string_view operands) const {
    std::vector<std::size_t> targets;
    for (std::size_t at = operands.find(".L"); at < operands.size();
         at = operands.find(".L", at + 1)) {
      const auto label = labels_.find(operands.substr(at, operands.find_first_of(",)\"", at) - at));
      if (label != labels_.end()) targets.push_back(label->second);
    }
    return targets;
  }

  // A call of a local label is a far branch. A table of targets that is not printed may hold any
  // instruction that nothing else leads to.
  void link(const Jump& jump) {
    Instruction& instruction = code_.instructions[jump.from];
    std::vector<std::size_t> targets = targets_in(jump.operands);
    if (instruction.name == "CALL" && targets.empty()) {
      const std::size_t open = jump.operands.find('(') + 1;
      const auto label = labels_.find(jump.operands.substr(open, jump.operands.find(')') - open));
      if (label != labels_.end()) instruction.subroutine = label->second;
      return;
    }
    if (instruction.name != "BRA" && targets.empty()) targets = after_jumps(jump.from);
    if (jump.conditional) targets.push_back(jump.from + 1);
    code_.successors[jump.from] = std::move(targets);
  }

  [[nodiscard]] std::vector<std::size_t> after_jumps(std::size_t from) const {
    std::vector<std::size_t> starts;
    for (const Jump& jump : jumps_) {
      if (jump.from >= from && !jump.conditional) starts.push_back(jump.from + 1);
    }
    return starts;
  }

  Code code_;
  int ptx_line_ = 0;
  std::map<std::string_view, std::size_t> labels_;
  std::vector<Jump> jumps_;
};

}  // namespace

int Instruction::bytes() const {
  if (contains(text, ".128")) return 16;
  if (contains(text, ".64")) return 8;
  return contains(text, "16") ? 2 : contains(text, "8") ? 1 : 4;
}

std::optional<Issue> Instruction::issue() const {
  const auto found = issues().find(std::string(name));
  if (found == issues().end()) return std::nullopt;
  // Tensor memory moves one register of a warp in about the time of an instruction.
  if (const std::size_t at = text.find(".x");
      at < text.size() && (name == "LDTM" || name == "STTM"))
    return Issue{.other = as_double(std::max(1, number_at(text.substr(at + 2))))};
  return found->second;
}

Code parse_entry(std::string_view text, const std::string& entry) {
  const std::size_t start = text.find("\n.text." + entry + ":");
  if (start == std::string_view::npos)
    throw InputError("the machine code has no entry " + in_quotes(entry));
  text.remove_prefix(start);
  Parser parser;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (line.starts_with(".section")) break;
    parser.read(line);
  }
  return std::move(parser).finish();
}

}  // namespace rooftile::compiled::sass
