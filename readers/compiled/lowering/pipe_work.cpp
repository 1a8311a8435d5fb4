#include "readers/compiled/lowering/pipe_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/error.h"
#include "sim/gpu/instruction_timing.h"

namespace rooftile::compiled {

std::size_t matrix_instruction_of(const Product& product, const Device& device,
                                  const std::string& place) {
  const std::vector<MatrixInstruction>& known = device.tensor.instructions;
  const auto found = std::ranges::find(known, product.instruction, &MatrixInstruction::name);
  if (found == known.end()) {
    throw InputError(place, fmt::format("the code has {}, which is none of the tensor.instructions "
                                        "of {}; add it there, or change the target",
                                        product.instruction, device.name));
  }
  if (product.format != MathFormat::fp32 && device.tensor.speedup(product.format) == 0) {
    throw InputError(
        place, fmt::format("{} has no {} matrix hardware", device.name, name_of(product.format)));
  }
  return found - known.begin();
}

Flops flops_in(const gpu::TileProgram& program, const Device& device, const Product& product,
               Flops flops) {
  const auto rate = [&](MathFormat format, std::size_t instruction) {
    return device.math_rate(format) * device.tensor.instructions[instruction].efficiency;
  };
  return flops * (rate(program.format, program.matrix_instruction) /
                  rate(product.format, matrix_instruction_of(product, device, "")));
}

PipeWork::PipeWork(const Events& events, const Kernel& kernel, const gpu::TileProgram& program,
                   double scale)
    : kernel_(kernel), program_(program) {
  for (const Event* event : events) add(*event, event->weight * scale);
  const Cycles of_product =
      products_.amount > 0 ? kernel.device.tensor.instructions[program.matrix_instruction].latency
                           : Cycles(0);
  latency_ = latency_of(events, kernel.listing, kernel.device, of_product) * scale;
}

void PipeWork::add(const Event& event, double times) {
  // The engine counts an issue slot for each access that is this wide in every lane.
  constexpr Bytes widest_access{16};
  const Statement& statement = kernel_.listing.statements[event.key.statement];
  const Issue& issue = statement.issue;
  const Place& place = statement.place;
  const double warps = event.warps * times;
  const double lanes = as_double(kernel_.listing.warp_size);
  vector_.add(place, issue.vector * warps);
  integer_.add(place, issue.integer * warps);
  special_.add(place, issue.special * warps);
  other_.add(place, issue.other * warps);
  other_.amount += std::min(0.0, issue.other) * warps;
  const Bytes to_local = issue.spilled * lanes * event.warps + event.spilled;
  const Bytes from_local = issue.refilled * lanes * event.warps + event.refilled;
  spilled.add(place, to_local.value() * times);
  refilled.add(place, from_local.value() * times);
  if (is_asynchronous_product(event, kernel_.listing)) return;
  // A barrier takes a pass through shared memory too.
  const double passes =
      issue.shuffles + (std::holds_alternative<Barrier>(statement.effect) ? 1 : 0);
  const Bytes shared =
      event.shared + to_local + from_local + Bytes(4 * lanes) * passes * event.warps;
  shared_.add(place, shared.value() * times);
  if (const auto* product = std::get_if<Product>(&statement.effect)) {
    products_.add(place, flops_in(program_, kernel_.device, *product, event.flops).value() * times);
  } else {
    const bool accesses = std::holds_alternative<Access>(statement.effect) && !event.transfer;
    const double issued = issue.shuffles * event.warps + (accesses ? event.active : 0) +
                          (to_local + from_local) / Bytes(4 * lanes);
    other_.add(place, (issued - shared / (widest_access * lanes)) * times);
  }
}

std::vector<Sourced> PipeWork::instructions(const gpu::WarpGroup& group) const {
  const Device& device = kernel_.device;
  const Flops each(product(2, device.sm.warp_size));
  Tally vector = vector_;
  Tally integer = integer_;
  Tally other = other_;
  // Where integers have a pipe of their own, the less busy of the two only takes issue slots.
  if (kernel_.listing.has_integer_pipe) {
    Tally& hidden = integer.amount < vector.amount * device.sm.integer_share ? integer : vector;
    for (const auto& [place, amount] : std::exchange(hidden, {}).blame) other.add(place, amount);
  }
  std::vector<Sourced> all;
  const auto add = [&](const gpu::Instruction& instruction, const Tally& tally) {
    if (tally.amount > 0) all.push_back({instruction, tally.blame});
  };
  add(gpu::issue(each * other.amount), other);
  add(gpu::integer(each * integer.amount), integer);
  add(gpu::vector(each * vector.amount), vector);
  add(gpu::special(each * special_.amount / 2), special_);
  add(gpu::mma(Flops(products_.amount), Bytes(shared_.amount)), products_);
  if (products_.amount == 0) add(gpu::shared(Bytes(shared_.amount)), shared_);
  if (all.empty()) return all;

  const auto timing = [&](const Sourced& own) {
    return gpu::time_instruction(own.instruction, group, program_, device);
  };
  const auto busy = [&](const Sourced& own) {
    return std::max(timing(own).busy, timing(own).shared_busy);
  };
  std::iter_swap(std::ranges::max_element(all, {}, busy), all.end() - 1);
  Cycles slots;
  Blame blame;
  for (Sourced& own : all) {
    own.instruction.alongside = &own != &all.back();
    slots += timing(own).pipe == gpu::Pipe::issue ? timing(own).busy : timing(own).issue_busy;
    double sum = 0;
    for (const auto& [place, amount] : own.blame) sum += amount;
    for (const auto& [place, amount] : own.blame) blame[place] += busy(own).value() * amount / sum;
  }
  const Cycles covered = std::max(slots, busy(all.back())) + timing(all.back()).latency;
  if (latency_ > covered + Cycles(1)) all.push_back({gpu::scalar(latency_ - covered), blame});
  return all;
}

}  // namespace rooftile::compiled
