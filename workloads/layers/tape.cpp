#include "workloads/layers/tape.h"

#include <cmath>
#include <utility>

namespace rooftile {
namespace {

// A pass that reads as much as it writes, with the traffic of the given operands in all.
Task mean_pass(std::string_view name, RowwiseKind kind, const std::vector<Value>& read,
               const std::vector<Value>& written, DType dtype) {
  Task task{.name = std::string(name)};
  double values = 0;
  for (const Value& value : read) {
    task.inputs.push_back(value.id);
    values += product(value.rows, value.cols) / 2;
  }
  for (const Value& value : written) {
    task.outputs.push_back(value.id);
    values += product(value.rows, value.cols) / 2;
  }
  // The values lie in as many rows as the result has where each row gets one block.
  const Value& result = written.front();
  const auto over = [&](Count size) { return std::llround(std::ceil(values / as_double(size))); };
  task.op = kind == RowwiseKind::mix_streams ? Rowwise{kind, result.rows, over(result.rows), dtype}
                                             : Rowwise{kind, over(result.cols), result.cols, dtype};
  return task;
}

}  // namespace

Value Tape::value(Count rows, Count cols) { return value(rows, cols, dtype_); }

Value Tape::value(Count rows, Count cols, DType dtype) {
  return {graph_.add_tensor(size_of(dtype) * product(rows, cols)), rows, cols};
}

bool Tape::has_kept(std::string_view name) const {
  return stage_ == "recompute" && policy_ != nullptr && policy_(name) == 1;
}

void Tape::add(Task task) {
  if (has_kept(task.name)) return;
  if (const double kept = policy_ != nullptr ? policy_(task.name) : 0; kept > 0) {
    if (stage_ == "recompute") {
      Count& columns = std::get<Gemm>(task.op).n;
      columns = std::llround(std::ceil(as_double(columns) * (1 - kept)));
    } else {
      const TensorId result = task.outputs.front();
      saved_[result] = graph_.tensors[result].size * kept;
    }
  }
  // Communication keeps one line in a breakdown, whichever pass it serves.
  const bool communicates = std::holds_alternative<Collective>(task.op);
  if (communicates || !stage_.empty())
    task.name = std::string(communicates ? "exposed" : stage_) + ' ' + task.name;
  task.joins = joining_task_ > 0 && tasks() == joining_task_;
  graph_.tasks.push_back(std::move(task));
}

void Tape::add_beside_next(Task task) {
  task.stream = Stream::side;
  add(std::move(task));
  joining_task_ = tasks() + 1;
}

void Tape::add_beside_last(Task task) {
  task.stream = Stream::side;
  add(std::move(task));
  std::swap(graph_.tasks[tasks() - 1], graph_.tasks[tasks() - 2]);
  joining_task_ = tasks();
}

void Tape::on_side_stream(const std::function<void()>& body) {
  const std::size_t first = tasks();
  body();
  for (std::size_t task = first; task < tasks(); ++task) graph_.tasks[task].stream = Stream::side;
}

Value Tape::rowwise(std::string_view name, RowwiseKind kind, std::vector<TensorId> inputs,
                    const Value& result) {
  add({.name = std::string(name),
       .op = Rowwise{kind, result.rows, result.cols, dtype_},
       .inputs = std::move(inputs),
       .outputs = {result.id}});
  return result;
}

void Tape::add_alone(std::string name, const Operator& op) {
  const Footprint bytes = footprint_of(op);
  add({std::move(name),
       op,
       {transient(bytes.inputs)},
       {lasting(bytes.weights)},
       {transient(bytes.outputs)}});
}

void Tape::in_place(std::string_view name, RowwiseKind forward, RowwiseKind backward,
                    const Value& value) {
  rowwise(name, forward, {value.id}, value);
  on_backward([this, name, backward, value] {
    rowwise(name, backward, {gradient(value).id}, gradient(value));
  });
}

Value Tape::sum(const Value& first, const Value& second) {
  const Value total =
      rowwise("residual", RowwiseKind::add, {first.id, second.id}, value_like(first));
  on_backward([this, first, second, total] {
    add_gradient(first, gradient(total));
    add_gradient(second, gradient(total));
  });
  return total;
}

Value Tape::reshuffle(std::string_view name, RowwiseKind kind, const Value& input, Count rows,
                      Count cols) {
  const Value output = value(rows, cols);
  const auto pass = [this, name, kind](const Value& from, const Value& to) {
    add(mean_pass(name, kind, {from}, {to}, dtype_));
    return to;
  };
  on_backward([this, pass, input, output] {
    add_gradient(input, pass(gradient(output), value_like(input)));
  });
  return pass(input, output);
}

void Tape::stream(std::string_view name, const std::vector<Value>& read,
                  const std::vector<Value>& written) {
  add(mean_pass(name, RowwiseKind::copy, read, written, dtype_));
}

Value Tape::combine(std::string_view name, const std::vector<Value>& inputs, Count rows, Count cols,
                    RowwiseKind kind) {
  const Value output = value(rows, cols);
  add(mean_pass(name, kind, inputs, {output}, dtype_));
  on_backward([this, name, inputs, output, kind] {
    std::vector<Value> read = inputs;
    read.push_back(gradient(output));
    std::vector<Value> gradients;
    gradients.reserve(inputs.size());
    for (const Value& input : inputs) gradients.push_back(value_like(input));
    add(mean_pass(name, kind, read, gradients, dtype_));
    for (std::size_t index = 0; index < inputs.size(); ++index)
      add_gradient(inputs[index], gradients[index]);
  });
  return output;
}

void Tape::add_passes(std::string_view name, double passes, const Value& over, double values,
                      DType dtype) {
  const Count rows = std::llround(passes * values / as_double(over.cols));
  if (rows == 0) return;
  // Each pass is a kernel of its own, so the cache holds none of what it streams.
  const TensorId stream = lasting(size_of(dtype) * product(rows, over.cols));
  add({.name = std::string(name),
       .op = Rowwise{RowwiseKind::copy, rows, over.cols, dtype},
       .inputs = {stream, over.id},
       .outputs = {stream}});
}

void Tape::add_passes_both_ways(double passes, const Value& over, double values) {
  add_passes("copies", passes, over, values, dtype_);
  on_backward([this, passes, over, values] {
    add_passes("copies", passes, gradient(over), values, dtype_);
  });
}

void Tape::on_backward(std::function<void()> step) {
  if (records_) steps_.push_back(std::move(step));
}

void Tape::add_gradient(const Value& value, const Value& gradient) {
  const auto [entry, first] = gradients_.try_emplace(value.id, gradient);
  if (first) return;
  entry->second =
      rowwise("residual", RowwiseKind::add, {entry->second.id, gradient.id}, value_like(value));
}

Value Tape::checkpoint(const Value& input, const Body& body, Policy policy) {
  const bool recording = std::exchange(records_, false);
  policy_ = policy;
  const Value output = body(input);
  policy_ = nullptr;
  records_ = recording;
  Bytes kept;
  for (const auto& [result, size] : std::exchange(saved_, {})) kept += size;
  const TensorId saved = transient(kept);
  hold(saved);
  on_backward([this, input, output, body, policy, saved] {
    const std::size_t earlier = steps_.size();
    const std::size_t first = tasks();
    const std::string_view stage = std::exchange(stage_, "recompute");
    policy_ = policy;
    const Value again = body(input);
    policy_ = nullptr;
    stage_ = stage;
    graph_.tasks[first].inputs.push_back(saved);
    add_gradient(again, gradient(output));
    unwind(earlier);
  });
  return output;
}

void Tape::forget(const Value& value, std::function<Value()> remake) {
  forgotten_[value.id] = std::move(remake);
}

Value Tape::recall(const Value& value) {
  const auto found = forgotten_.find(value.id);
  if (found == forgotten_.end()) return value;
  const std::string_view stage = std::exchange(stage_, "recompute");
  const Value again = found->second();
  stage_ = stage;
  found->second = [again] { return again; };
  return {again.id, value.rows, value.cols};
}

void Tape::run_backward() {
  stage_ = "backward";
  unwind(0);
}

void Tape::unwind(std::size_t remaining) {
  while (steps_.size() > remaining) {
    const std::function<void()> step = std::move(steps_.back());
    steps_.pop_back();
    step();
  }
}

}  // namespace rooftile
