#pragma once

#include "scenario/serving/served_load.h"

namespace rooftile {

// A closed form of one replica under a steady closed load, from a few of its passes. A search ranks
// deployments by it, and simulates the best.
class PoolEstimate {
 public:
  struct Pace {
    Seconds first_token;
    Seconds per_token;
    PerSecond rate;  // of requests
  };

  // Throws as a run of `scenario` would. `model` and `context` must outlive it.
  PoolEstimate(const Model& model, const Context& context, const schema::Scenario& scenario);

  // The most requests that run at once; 0 if the weights and one request do not fit.
  [[nodiscard]] Count most_running() const { return most_running_; }
  Pace decoding(Count sequences);
  // With full passes.
  Pace prefilling();
  // For clients that send only prompts, and so wait for each other.
  Pace prefilling(Count clients);
  Pace both(Count clients);

 private:
  // Of `count` prompts that start together, beside `decoding` sequences.
  Seconds prompts_time(double count, double decoding);
  [[nodiscard]] double prompts_in_a_pass() const;

  schema::Result stated_;
  Deployment deployment_;
  Lengths lengths_;
  ServerMemory memory_;
  Count most_running_ = 0;
  double context_;  // of the mean decoding sequence
  double cached_;   // of a prompt
  ServerTimers timers_;
  PassTimer passes_;
};

}  // namespace rooftile
