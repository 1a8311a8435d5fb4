// PTX's loads, stores and copies.
#include <algorithm>
#include <charconv>

#include "readers/compiled/assembly/ptx_translator.h"

namespace rooftile::compiled::ptx {
namespace {

using Kind = Access::Kind;

constexpr int matrix_row_bytes = 16;

Word window_of(const Translator& t) {
  if (t.instruction().after("shared")) return shared_window;
  if (t.instruction().after("param")) return parameter_window;
  return t.has("local") ? local_window : t.has("const") ? constant_window : 0;
}

int element_bytes(const Translator& t) {
  const bool pair = t.has("f16x2") || t.has("bf16x2");
  return std::max(1, t.type().bits / 8) * (pair ? 2 : 1);
}

Access access_at(Translator& t, Kind kind, std::size_t address, std::vector<Operand> data) {
  const bool past_l1 = t.has("cg") || t.has("cv") || t.has("volatile") || t.has("relaxed") ||
                       t.has("acquire") || t.has("L1::no_allocate");
  return {.kind = kind,
          .address = t.base(address),
          .bytes = element_bytes(t) * static_cast<int>(std::min<std::size_t>(data.size(), 8)),
          .data = std::move(data),
          .through_l1 = kind == Kind::load && !past_l1,
          .window = window_of(t),
          .offset = t.offset(address)};
}

std::vector<Operand> destinations(Translator& t) {
  std::vector<Operand> data;
  for (const Register to : t.outputs(0)) data.push_back(in(to));
  return data;
}

void load(Translator& t) {
  const std::vector<Operand> data = destinations(t);
  t.statement().effect = access_at(t, Kind::load, 1, data);
  if (t.type().kind != Type::Kind::signed_integer || t.type().bits >= 64) return;
  t.begin_statement();
  for (const Operand& part : data) t.assign(part.reg, Function::extend, t.type(), part);
}

void store(Translator& t) {
  if (t.has("async") || t.has("bulk")) t.refuse_as_unknown();
  t.statement().effect = access_at(t, Kind::store, 0, t.inputs(1));
}

void atomic(Translator& t) {
  t.read_from(2);
  t.statement().effect = access_at(t, Kind::atomic, 1, destinations(t));
}

void reduction(Translator& t) {
  if (t.has("async")) t.refuse_as_unknown();
  t.read_from(1);
  Access access = access_at(t, Kind::atomic, 0, t.inputs(1));
  access.data.clear();
  t.statement().effect = access;
}

// Eight lanes give the rows of each matrix, and what the registers then hold is not followed.
template <Kind Direction>
void matrices(Translator& t) {
  const bool loads = Direction == Kind::load;
  const std::size_t count = t.inputs(loads ? 0 : 1).size();
  const std::size_t address = loads ? 1 : 0;
  if (!loads) t.read_from(1);
  t.statement().effect = Access{.kind = Direction,
                                .address = t.base(address),
                                .bytes = matrix_row_bytes,
                                .data = loads ? destinations(t) : std::vector<Operand>(),
                                .lanes = 8 * static_cast<int>(std::min<std::size_t>(count, 4)),
                                .window = shared_window,
                                .offset = t.offset(address)};
}

void copy_by_thread(Translator& t) {
  Access access{.kind = Kind::copy,
                .address = t.base(1),
                .bytes = static_cast<int>(std::clamp<Word>(t.term(2).number, 4, 16)),
                .destination = t.address(0),
                .through_l1 = t.has("ca"),
                .offset = t.offset(1)};
  // The next operand is the bytes to read, or a predicate that says to read none.
  if (t.operands() > (t.has("L2::cache_hint") ? 4 : 3)) {
    const bool ignores = t.term(3).negated || t.is_predicate(t.input(3));
    access.in_bounds =
        ignores ? t.work_out(Function::bit_xor, predicate, t.input(3), constant(1)) : t.input(3);
  }
  t.statement().effect = access;
  t.statement().queue = Queue::copies;
}

void copy_in_bulk(Translator& t) {
  if (t.instruction().after("im2col") || t.instruction().after("tile::") || !t.has("global"))
    t.refuse_as_unknown();
  const std::vector<std::string_view>& modifiers = t.instruction().modifiers;
  const bool loads = std::any_of(modifiers.begin(), std::ranges::find(modifiers, "global"),
                                 [](std::string_view m) { return m.starts_with("shared"); });
  const std::size_t global = loads ? 1 : 0;
  BulkCopy copy{.kind = loads             ? Kind::copy
                        : t.has("reduce") ? Kind::atomic
                                          : Kind::store,
                .global = t.address(global),
                .shared = t.address(1 - global)};
  std::size_t next = 2;
  if (t.has("tensor")) {
    const std::vector<Term>& parts = t.term(global).items;
    if (parts.size() < 2 || parts[1].items.size() > TensorMap().box.size()) t.refuse_as_unknown();
    for (const Term& coordinate : parts[1].items) copy.coordinates.push_back(t.value(coordinate));
  } else {
    copy.bytes = t.input(next++);
  }
  if (loads) copy.mbarrier = t.address(next++);
  if (t.has("multicast::cluster")) copy.multicast = t.input(next);
  t.statement().effect = copy;
  if (!loads) t.statement().queue = Queue::bulk_stores;
}

// A hint only moves a read forward in time, which the tile program does not follow.
void hint(Translator& t) {
  t.statement().issue.other = 1;
  if (!t.has("tensormap")) t.warn("prefetches into the caches are counted, but hide no latency");
}

void copy(Translator& t) {
  const Queue queue = t.has("bulk") ? Queue::bulk_stores : Queue::copies;
  Statement& statement = t.statement();
  if (t.has("commit_group") || t.has("wait_all")) {
    statement.queue = queue;
    statement.commits = true;
    if (!t.has("wait_all")) return;
    t.begin_statement();
    t.statement().effect = QueueWait{queue, 0};
  } else if (t.has("wait_group")) {
    statement.effect = QueueWait{queue, static_cast<Count>(t.term(0).number & 0xffff)};
  } else if (t.has("mbarrier")) {
    statement.effect = Mbarrier{.address = t.address(0), .after = Queue::copies};
  } else if (t.has("prefetch")) {
    hint(t);
  } else {
    t.has("bulk") ? copy_in_bulk(t) : copy_by_thread(t);
  }
}

void tensor_map(Translator& t) {
  using Field = MapEdit::Field;
  static const std::unordered_map<std::string_view, Field> fields = {
      {"cp_fenceproxy", Field::whole}, {"global_address", Field::address},
      {"rank", Field::rank},           {"elemtype", Field::element},
      {"global_dim", Field::extent},   {"global_stride", Field::stride},
      {"box_dim", Field::box}};
  // By PTX's numbers for the types of elements.
  static constexpr std::array<Word, 13> element_sizes = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  t.statement().issue.other = 1;
  for (const std::string_view modifier : t.instruction().modifiers) {
    const auto found = fields.find(modifier);
    if (found == fields.end()) continue;
    const Field field = found->second;
    const bool has_dimension = field >= Field::extent;
    MapEdit edit{.field = field,
                 .map = t.address(0),
                 .dimension = has_dimension ? t.term(1).number : 0,
                 .value = t.address(has_dimension ? 2 : 1)};
    // Strides are numbered from the second dimension.
    if (field == Field::stride) ++edit.dimension;
    if (edit.dimension >= TensorMap().box.size()) t.refuse_as_unknown();
    if (field == Field::element) {
      const Word number = edit.value.constant;
      edit.value = constant(number < element_sizes.size() ? element_sizes.at(number) : 1);
    }
    t.statement().effect = edit;
  }
}

}  // namespace

Translator::Rules memory_rules() {
  return {{"ld", load},
          {"ldu", load},
          {"st", store},
          {"atom", atomic},
          {"red", reduction},
          {"ldmatrix", matrices<Kind::load>},
          {"stmatrix", matrices<Kind::store>},
          {"cp", copy},
          {"tensormap", tensor_map},
          {"prefetch", hint},
          {"prefetchu", hint}};
}

}  // namespace rooftile::compiled::ptx
