#pragma once

#include <array>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "arch/device.h"
#include "readers/compiled/launch.h"

// A kernel's assembly in a form that is the same for every instruction set: what each instruction
// calculates for a thread, what else it does, and what it takes to issue. A register holds a Word
// for each thread; a warp's scalar register is one whose threads agree.
namespace rooftile::compiled {

using Register = int;
inline constexpr Register no_register = -1;

struct Operand {
  Register reg = no_register;
  Word constant = 0;  // where there is no register
};

constexpr Operand constant(Word value) { return {no_register, value}; }
constexpr Operand in(Register reg) { return {reg}; }

// Registers that hold their values when a block starts. Each of the first six has one for x, y, z.
enum Preset : Register {
  thread_index = 0,
  block_size = 3,
  block_index = 6,
  grid_size = 9,
  cluster_size = 12,
  index_in_cluster = 15,
  lane_index = 18,
  warp_index,
  sm_count,
  dynamic_shared_bytes,
  preset_count
};

// How a calculation reads its inputs. Its result is cut to as many bits, and is not sign-extended.
struct Type {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, real };

  Kind kind = Kind::unsigned_integer;
  std::uint8_t bits = 32;  // only 32-bit reals are calculated
};

inline constexpr Type u32{Type::Kind::unsigned_integer, 32};
inline constexpr Type s32{Type::Kind::signed_integer, 32};
inline constexpr Type u64{Type::Kind::unsigned_integer, 64};
inline constexpr Type s64{Type::Kind::signed_integer, 64};
inline constexpr Type f32{Type::Kind::real, 32};

// Of the inputs a, b and c.
enum class Function : std::uint8_t {
  unknown,  // a result that is not worked out, such as an exponential; it is refused in an address
  move,
  extend,  // a, of the type, to 64 bits
  add,
  subtract,
  multiply,
  multiply_high,
  multiply_add,  // a * b + c
  divide,        // an integer by 0 gives 0
  remainder,
  minimum,
  maximum,
  bit_and,  // 0 with an unknown value gives 0
  bit_or,   // of a 1-bit type, 1 with an unknown value gives 1
  bit_xor,
  shift_left,   // by b, which may pass the width
  shift_right,  // likewise; arithmetic for a signed type
  extract,      // c bits of a from bit b, sign-extended for a signed type
  permute,      // four bytes of b:a by the nibbles of c, as PTX's prmt
  count_ones,
  leading_zeros,
  reverse_bits,
  equal,  // comparisons give 0 or 1
  not_equal,
  less,
  less_or_equal,
  select,      // a if c is not 0, or else b
  assume,      // a, or b where a is unknown for want of real numbers, which no launch gives
  to_real,     // an integer of the type to a 32-bit real
  to_integer,  // a 32-bit real, rounded toward 0 and saturated, to the type
  round,       // a real to a whole one: toward 0, down, up or to the nearest for b = 0, 1, 2 or 3
  shuffle,     // a, as the warp's lane b has it
  first_lane,  // a, as the first of the warp's lanes whose b is not 0 has it
  ballot,      // a bit for each of the warp's running lanes whose a is not 0
};

struct Calculation {
  Function function = Function::unknown;
  Type type;
  Register result = no_register;
  std::array<Operand, 3> inputs{};
  Operand guard = constant(1);  // threads for which it is 0 keep their value
};

// Asynchronous work completes in order within its queue, a committed group at a time.
enum class Queue : std::uint8_t { none, copies, products, bulk_stores };
inline constexpr std::size_t queue_count = 4;

// Threads go to targets[index]; those whose statement's guard is 0 go on.
struct Branch {
  std::vector<std::size_t> targets;  // statements
  Operand index;
};

struct Exit {};

// Reaching it is an error, with this cause. A failed assertion and a call are such statements.
struct Refusal {
  std::string cause;
};

// Each thread's own access to memory. Its address lies in one of the windows of launch.h.
struct Access {
  enum class Kind : std::uint8_t { load, store, atomic, copy, prefetch };

  Kind kind = Kind::load;
  Operand address;  // a copy's source
  int bytes = 4;
  // The registers that a load or an atomic fills, or the values that a store writes. They share the
  // bytes evenly, and are not sign-extended. Without any, a store writes unknown values.
  std::vector<Operand> data;
  Operand destination;  // a copy's, in shared memory
  // A thread for which it is 0 does not reach global memory: it loads or copies zeros.
  Operand in_bounds = constant(1);
  bool through_l1 = true;
  int lanes = 0;  // of each warp, the first so many give a row's address, as in ldmatrix; 0 for all
  // The window that the instruction names, within which only an address's low bits count. It is 0
  // for global memory and for any address.
  Word window = 0;
  Word offset = 0;  // added to the address
  // The bytes that it moves in the machine code, where the assembler has merged neighbours into one
  // wide access: more for that one, and 0 for the others.
  std::optional<int> merged_bytes;
};

// A copy by the copy engine, between global and shared memory.
struct BulkCopy {
  Access::Kind kind = Access::Kind::copy;
  Operand global;  // an address, or that of a tensor map if there are coordinates
  std::vector<Operand> coordinates;
  Operand bytes;
  Operand shared;
  Operand mbarrier;   // 0 for none
  Operand multicast;  // a bit for each block that receives it; 0 for one
};

// A change to the tensor map at an address.
struct MapEdit {
  enum class Field : std::uint8_t { whole, address, rank, element, extent, stride, box };

  Field field = Field::whole;  // `whole` copies the map at the address `value`
  Operand map;
  std::size_t dimension = 0;
  Operand value;
};

struct Product {
  std::string instruction;  // as descriptions name it, such as "wgmma"
  MathFormat format = MathFormat::bf16;
  Flops flops;   // for each warp that runs it
  Bytes shared;  // that it reads, likewise
  // An instruction that takes its shape from a descriptor instead, as tcgen05.mma does.
  struct Described {
    Operand descriptor;
    Count k = 0;
    Count blocks = 1;  // that multiply as one
    bool left_in_shared = true;
  };
  std::optional<Described> described;
};

// A named barrier of the block.
struct Barrier {
  Operand id;
  Operand threads;  // 0 for all
  bool waits = true;
};

// An operation on a barrier that lies in shared memory and counts its phases.
struct Mbarrier {
  enum class Kind : std::uint8_t { init, arrive, expect, wait };

  Kind kind = Kind::arrive;
  Operand address;
  Operand
      amount;  // the arrivals that `init` asks of a phase, or the bytes that one expects of copies
  // The parity of the phase that a wait is for; none for that of the thread's own last arrival.
  std::optional<Operand> parity;
  Queue after = Queue::none;  // the arrival happens when this queue's earlier work is complete
};

struct QueueWait {
  Queue queue = Queue::none;
  Count pending = 0;  // the latest groups, which need not be complete
};

struct TensorMemory {
  Operand columns;  // that it allocates
};

using Effect = std::variant<std::monostate, Branch, Exit, Refusal, Access, BulkCopy, MapEdit,
                            Product, Barrier, Mbarrier, QueueWait, TensorMemory>;

// The machine instructions that a warp issues for one statement. They need not be whole, since a
// compiler may share one among the copies of an unrolled loop.
struct Issue {
  double vector = 0;    // at the rate of fp32 multiply-adds
  double integer = 0;   // at `sm.integer_share` of that
  double special = 0;   // at `sm.special_rate`
  double other = 0;     // that take only an issue slot, such as branches and scalar instructions
  double shuffles = 0;  // passes through shared memory's crossbar
  Bytes spilled;        // by each thread, to local memory
  Bytes refilled;       // likewise, from it

  void add(const Issue& more, double times = 1);
};

struct Place {
  int file = -1;  // among the listing's
  int line = 0;

  auto operator<=>(const Place&) const = default;
};

// Its calculations come first, and then its effect. `Issue` leaves out an access or a product
// itself, which their own pipes count.
struct Statement {
  std::string name;   // the instruction's, for messages
  int text_line = 0;  // in the assembly
  Place place;        // in the source
  std::vector<Calculation> calculations;
  Effect effect;
  Operand guard = constant(1);  // threads for which it is 0 take no part in the effect
  std::vector<Register> reads;  // further inputs, which only an unknown result depends on
  Queue queue = Queue::none;    // that its work joins
  int unrolled = 1;      // of a loop's first statement: the iterations that the assembler made one
  bool commits = false;  // that queue's open group, afterwards
  Issue issue;
};

struct ParameterSlot {
  std::size_t offset = 0;  // from parameter_window
  std::size_t bytes = 0;
  Register preset = no_register;  // whose value the driver puts there, such as the grid's size
};

struct Listing {
  std::string entry;
  std::vector<std::string> files;
  std::vector<Statement> statements;  // a block starts at the first, and exits after the last
  Register register_count = preset_count;
  std::vector<ParameterSlot> parameters;
  // The module's initialised variables, by their offsets from constant_window.
  std::map<Word, std::vector<std::uint8_t>> tables;
  Count warp_size = 32;
  Count registers = 0;  // that the hardware gives each thread
  Bytes stack;          // of each thread
  Bytes static_shared;
  std::optional<Dimensions> cluster;
  // The statements are in the order in which they issue, and no assembler will move a load.
  bool scheduled = false;
  bool has_integer_pipe = false;  // integer instructions run beside the multiply-adds
  std::vector<std::string> warnings;

  Register new_register() { return register_count++; }
  // "file:line" of the source, or of the assembly where the source is not known.
  [[nodiscard]] std::string where(const Statement& statement) const;
};

}  // namespace rooftile::compiled
