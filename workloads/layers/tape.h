#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "workloads/graph/dataflow.h"

namespace rooftile {

// An activation, or its gradient.
struct Value {
  TensorId id = 0;
  Count rows = 0;
  Count cols = 0;

  // A view of `count` of its columns.
  [[nodiscard]] Value columns(Count count) const { return {id, rows, count}; }
  // A view of the same values in rows of `count`.
  [[nodiscard]] Value reshaped(Count count) const { return {id, rows * cols / count, count}; }
};

// Builds an operator graph and, as autograd does, remembers how to run it backward. An activation
// is kept exactly as long as a backward operator names it.
class Tape {
 public:
  using Body = std::function<Value(const Value&)>;
  // The share of an operator's result that a checkpoint keeps, by the operator's name.
  using Policy = double (*)(std::string_view name);

  // `stage` starts each task's name. Activations are stored as `dtype`.
  Tape(std::string_view stage, DType dtype, bool records)
      : stage_(stage), dtype_(dtype), records_(records) {}

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Bytes size(const Value& value) const { return graph_.tensors[value.id].size; }
  [[nodiscard]] std::size_t tasks() const { return graph_.tasks.size(); }
  Dataflow take_graph() { return std::move(graph_); }

  Value value(Count rows, Count cols);
  Value value(Count rows, Count cols, DType dtype);
  Value value_like(const Value& other) { return value(other.rows, other.cols); }
  TensorId transient(Bytes size) { return graph_.add_tensor(size); }
  TensorId lasting(Bytes size) { return graph_.add_tensor(size, Lifetime::lasting); }

  void add(Task task);
  // The last task also needs this tensor.
  void hold(TensorId tensor) { graph_.tasks.back().outputs.push_back(tensor); }
  // Adds an operator on new tensors, sized by its footprint.
  void add_alone(std::string name, const Operator& op);
  // These run a collective beside the next or the last task, and the one after that waits for both.
  void add_beside_next(Task task);
  void add_beside_last(Task task);
  // What `body` adds runs beside the later tasks, until the first after a `join`.
  void on_side_stream(const std::function<void()>& body);
  void join() { joining_task_ = tasks(); }
  // Adds a row-wise operator over the shape of `result`, and returns that.
  Value rowwise(std::string_view name, RowwiseKind kind, std::vector<TensorId> inputs,
                const Value& result);
  void in_place(std::string_view name, RowwiseKind forward, RowwiseKind backward,
                const Value& value);
  Value sum(const Value& first, const Value& second);
  // Adds an operator whose backward pass is the same operator, and needs no saved activation.
  Value reshuffle(std::string_view name, RowwiseKind kind, const Value& input, Count rows,
                  Count cols);
  // Adds an elementwise kernel that reads and writes each of these once, with no backward pass.
  void stream(std::string_view name, const std::vector<Value>& read,
              const std::vector<Value>& written);
  // The same with a result and a backward pass, which needs all of the inputs again.
  Value combine(std::string_view name, const std::vector<Value>& inputs, Count rows, Count cols,
                RowwiseKind kind = RowwiseKind::copy);
  // Adds `passes` elementwise passes over `values` values, which stand for a stack's unfused
  // kernels.
  void add_passes(std::string_view name, double passes, const Value& over, double values,
                  DType dtype);

  // The same in both directions, over `values` that go with `over` and its gradient.
  void add_passes_both_ways(double passes, const Value& over, double values);

  // `step` runs in the backward pass, after those that are recorded later.
  void on_backward(std::function<void()> step);
  [[nodiscard]] Value gradient(const Value& value) const {
    return {gradients_.at(value.id).id, value.rows, value.cols};
  }
  // Sums with the gradient that `value` has already, if any.
  void add_gradient(const Value& value, const Value& gradient);
  // Activation checkpointing: keeps the input of `body` and what `policy` selects, and recomputes
  // the rest in the backward pass.
  Value checkpoint(const Value& input, const Body& body, Policy policy = nullptr);
  // Lets `value` go after the forward pass. `remake` computes it again for the first `recall`.
  void forget(const Value& value, std::function<Value()> remake);
  [[nodiscard]] bool has_forgotten(const Value& value) const {
    return forgotten_.contains(value.id);
  }
  Value recall(const Value& value);
  // Whether this is a recomputation, which still has the whole result of that operator.
  [[nodiscard]] bool has_kept(std::string_view name) const;
  void run_backward();

 private:
  void unwind(std::size_t remaining);

  Dataflow graph_;
  std::string_view stage_;
  DType dtype_;
  bool records_;
  std::vector<std::function<void()>> steps_;
  std::map<TensorId, Value> gradients_;
  std::map<TensorId, std::function<Value()>> forgotten_;
  std::size_t joining_task_ = 0;     // the index of the next task that joins; 0 for none
  Policy policy_ = nullptr;          // of the checkpoint whose body is running
  std::map<TensorId, Bytes> saved_;  // by that policy
};

}  // namespace rooftile
