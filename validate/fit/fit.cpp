#include "validate/fit/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "base/text/quantity_text.h"
#include "validate/fit/fit_row.h"
#include "validate/fit/fit_space.h"
#include "validate/fit/least_squares.h"
#include "validate/fit/selection.h"
#include "validate/fit/testimony.h"

namespace rooftile {
namespace {

// The fit's budget. The cycle engine's corrections are frozen within a round.
struct Effort {
  int rounds;
  int iterations;
  std::size_t most_probes;
  int trials;        // of a survey, across a parameter's range
  double step;       // of the finite differences, relative to the value
  double tolerance;  // loosens how well a parameter must be determined to be fitted
};
constexpr Effort for_kernels{5, 8, 32, 5, 0.01, 1};
// A model run takes a thousand times as long as a kernel, and there are few of them. It is nearly
// linear in its parameters, except for small jumps in its schedule, which the wide step spans.
constexpr Effort for_runs{3, 6, 2, 3, 0.15, 2.5};
// Rows of one device, stack, operator and dtype have correlated errors, so however many there
// are, they weigh no more than this many independent ones.
constexpr double independent_rows = 200;
// Nor do the means and percentiles of one run weigh more than this many.
constexpr double independent_columns = 5;
// The residuals' assumed spread before the first round, and the least that is assumed later.
constexpr double first_noise = 0.05;
constexpr double least_noise = 0.01;

// Rows of one kind run the same sort of kernels on one machine, so a few of them show which
// parameters bear on all.
std::string kind_of(const FitRow& row) {
  const schema::Scenario& s = row.resolved.scenario;
  return fmt::format("{} {} {} {} {} {} {} {} {} {}", row.machine, s.command(), s.op(), s.dtype(),
                     s.kv_dtype(), s.instruction(), s.model(), s.draft_tokens() > 0, s.tp() > 1,
                     s.ep() > 1);
}

class Fitter {
 public:
  Fitter(const Simulator& simulator, const std::vector<Measurement>& rows,
         const FitOptions& options, std::function<bool(const schema::Scenario&)> leaves_out)
      : simulator_(simulator),
        options_(options),
        leaves_out_(std::move(leaves_out)),
        space_(prepare(rows), options.only, options.except) {
    for (const FitParameter& parameter : space_.parameters()) {
      unknowns_.push_back({parameter.start, parameter.start, parameter.least, parameter.most});
    }
    settled_.resize(unknowns_.size());
  }

  Fit run() && {
    fit_.parameters = space_.parameters();
    if (fit_.parameters.empty() && !rows_.empty() && !options_.only.empty()) {
      throw InputError("--only",
                       "matches no parameter of these rows' descriptions; give a part of a name "
                       "such as h100-sxm:hbm.efficiency, or leave it out");
    }
    std::map<std::optional<Testimony>, Rows> stages;
    for (const std::size_t index : all_) {
      if (rows_[index].left_out) continue;
      stages[options_.only.empty() ? std::optional(testimony_of(rows_[index])) : std::nullopt]
          .push_back(index);
    }
    for (auto& [testimony, rows] : stages) fit_stage(testimony, std::move(rows));
    report("predicting with the fitted values");
    move_to(unknowns_);
    each_row(all_, [&](Row& row) {
      const std::vector<double> after = predict_exactly(row);
      for (std::size_t i = 0; i < row.columns.size(); ++i)
        fit_.points[row.first_point + i].after = after[i];
    });
    return std::move(fit_);
  }

 private:
  using Row = FitRow;
  using Rows = std::vector<std::size_t>;

  void report(const std::string& text) const {
    if (options_.report) options_.report(text);
  }

  template <class Work>
  void each_row(const Rows& rows, Work work) {
    for_each_index(rows.size(), {.threads = options_.parallelism.threads},
                   [&](std::size_t i) { work(rows_[rows[i]]); });
  }

  // Takes the rows that will be used, predicts them as they stand, and returns their machines.
  std::vector<std::shared_ptr<const MachineDescription>> prepare(
      const std::vector<Measurement>& given) {
    std::map<std::string, Rows> groups;
    fit_.errors.resize(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      const schema::Scenario& s = given[i].scenario;
      fit_.errors[i] = given[i].error;
      if (!given[i].error.empty() || given[i].measured.empty()) continue;
      groups[fmt::format("{} {} {} {} {} {}", s.device(), s.stack(), s.command(), s.op(), s.dtype(),
                         s.kv_dtype())]
          .push_back(i);
    }
    std::vector<Measurement> chosen;
    std::vector<Row> candidates;
    for (auto& [name, members] : groups) {
      if (options_.rows_per_group > 0 && std::ssize(members) > options_.rows_per_group) {
        std::ranges::stable_sort(members, {},
                                 [](std::size_t i) { return stable_hash(std::to_string(i)); });
        members.resize(options_.rows_per_group);
      }
      for (const std::size_t i : members) {
        chosen.push_back(given[i]);
        candidates.push_back({.index = i,
                              .weight = std::min(1.0, independent_rows / as_double(members.size())),
                              .left_out = leaves_out_(given[i].scenario)});
      }
    }
    report(fmt::format("predicting {} rows as they stand", chosen.size()));
    const std::vector<Prediction> before = predict(simulator_, chosen, options_.parallelism);
    std::vector<std::shared_ptr<const MachineDescription>> machines;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      // A bound kernel's errors would move values that describe the library's kernels, and would
      // then pass for their measured spread.
      std::string& error = fit_.errors[candidates[i].index];
      error = before[i].uses_binding
                  ? "runs a kernel that its stack binds, to which nothing is fitted"
                  : before[i].error;
      if (error.empty()) add_row(std::move(candidates[i]), chosen[i], before[i], machines);
    }
    return machines;
  }

  void add_row(Row row, const Measurement& measurement, const Prediction& before,
               std::vector<std::shared_ptr<const MachineDescription>>& machines) {
    row.resolved = simulator_.resolve(measurement.scenario);
    row.first_point = fit_.points.size();
    for (const auto& [column, measured] : measurement.measured) {
      const auto estimate = before.estimates.find(column);
      if (estimate == before.estimates.end() || estimate->second.value <= 0) continue;
      fit_.points.push_back({row.index, column, row.left_out, measured, estimate->second.value});
      corrections_.push_back(1);
      row.columns.push_back(column);
    }
    if (row.columns.empty()) return;
    row.weight *= std::min(1.0, independent_columns / as_double(row.columns.size()));
    const auto known = std::ranges::find(machines, row.resolved.description);
    row.machine = known - machines.begin();
    if (known == machines.end()) machines.push_back(row.resolved.description);
    if (row.resolved.scenario.command() == "kernel" && !row.resolved.scenario.has_model()) {
      row.kernel = read_kernel_case(row.resolved.scenario, *row.resolved.description,
                                    &simulator_.toolchain());
    }
    row.kind = kinds_.try_emplace(kind_of(row), kinds_.size()).first->second;
    row.shape = shape_hash(measurement.scenario);
    all_.push_back(rows_.size());
    rows_.push_back(std::move(row));
  }

  [[nodiscard]] std::vector<double> predict_exactly(const Row& row) const {
    return row.predict(*machines_[row.machine], row.resolved.fidelity, false, simulator_);
  }

  [[nodiscard]] std::vector<double> predict_quickly(const Row& row, const TrialMachine& on) const {
    return row.predict(on, std::min(row.resolved.fidelity, Fidelity::analytic), true, simulator_);
  }

  [[nodiscard]] std::unique_ptr<TrialMachine> with_change(std::size_t machine,
                                                          std::size_t parameter,
                                                          double value) const {
    MachineDescription changed = machines_[machine]->description();
    space_.change(changed, parameter, value);
    return std::make_unique<TrialMachine>(std::move(changed));
  }

  void move_to(const std::vector<Unknown>& unknowns) {
    std::vector<double> values;
    values.reserve(unknowns.size());
    for (const Unknown& unknown : unknowns) values.push_back(unknown.value);
    machines_.resize(space_.machines());
    for (std::size_t i = 0; i < machines_.size(); ++i)
      machines_[i] = std::make_unique<TrialMachine>(space_.machine_at(i, values));
  }

  // The engine is the slow part, so its corrections are renewed in every other round only.
  void start_round(int round) {
    const bool first = round == 0 && fit_.moved.empty();
    move_to(unknowns_);
    each_row(training_, [&](Row& row) {
      const TrialMachine& on = *machines_[row.machine];
      row.choose_tiling(on);
      if (row.resolved.fidelity != Fidelity::cycle || round % 2 == 1) return;
      const std::vector<double> quick = predict_quickly(row, on);
      const std::vector<double> exact = first ? std::vector<double>() : predict_exactly(row);
      for (std::size_t i = 0; i < row.columns.size(); ++i) {
        corrections_[row.first_point + i] =
            (first ? fit_.points[row.first_point + i].before : exact[i]) / quick[i];
      }
    });
  }

  // log(predicted / measured) for each point; 0 for held-out points. A step is judged with the
  // tilings that it leads to. Slopes keep them, since the best tiling stays so under a small
  // change.
  std::vector<double> residuals(const std::vector<Unknown>& unknowns) {
    move_to(unknowns);
    logs_.resize(fit_.points.size());
    each_row(training_, [&](Row& row) {
      row.choose_tiling(*machines_[row.machine]);
      const std::vector<double> quick = predict_quickly(row, *machines_[row.machine]);
      for (std::size_t i = 0; i < row.columns.size(); ++i)
        logs_[row.first_point + i] = std::log(quick[i]);
    });
    std::vector<double> result(logs_.size());
    for (std::size_t i = 0; i < logs_.size(); ++i) {
      if (weights_[i] > 0)
        result[i] = logs_[i] + std::log(corrections_[i] / fit_.points[i].measured);
    }
    return result;
  }

  Slopes slopes_of(std::size_t parameter, const Unknown& unknown) {
    // The finite-difference step is wide, to span the kinks that the model's max() terms make.
    double step =
        std::max(std::abs(unknown.value), 0.2 * (unknown.most - unknown.least)) * effort_.step;
    if (unknown.value + step > unknown.most) step = -step;
    // The selection weighs a value against its start, and a secant is exact at both.
    if (testimony_ && !unknown.free && unknown.value != unknown.start)
      step = unknown.start - unknown.value;
    Slopes slopes;
    std::optional<std::size_t> machine;
    std::unique_ptr<TrialMachine> changed;
    Rows affected;
    for (const std::size_t index : dependents_[parameter]) {
      const Row& row = rows_[index];
      if (std::exchange(machine, row.machine) != row.machine) {
        changed = with_change(row.machine, parameter, unknown.value + step);
      }
      const std::vector<double> moved = predict_quickly(row, *changed);
      const std::size_t known = slopes.values.size();
      for (std::size_t i = 0; i < row.columns.size(); ++i) {
        const double change = std::log(moved[i]) - logs_[row.first_point + i];
        if (change == 0) continue;
        slopes.residuals.push_back(row.first_point + i);
        slopes.values.push_back(change / step);
      }
      if (slopes.values.size() > known) affected.push_back(index);
    }
    // Most rows never depend on most parameters, and are not asked again in this round.
    if (!unknown.free) dependents_[parameter] = std::move(affected);
    return slopes;
  }

  std::vector<Slopes> slopes(const std::vector<Unknown>& unknowns, bool of_all) {
    std::vector<Slopes> result(unknowns.size());
    for_each_index(unknowns.size(), {.threads = options_.parallelism.threads}, [&](std::size_t j) {
      if (of_all || unknowns[j].free) result[j] = slopes_of(j, unknowns[j]);
    });
    return result;
  }

  [[nodiscard]] double loss_of(const Row& row, const std::vector<double>& quick) const {
    double total = 0;
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      const std::size_t point = row.first_point + i;
      total += weights_[point] *
               robust_loss(std::log(quick[i] * corrections_[point] / fit_.points[point].measured));
    }
    return total;
  }

  // The loss of each of `rows` with one parameter changed.
  std::vector<double> losses(const Rows& rows, std::size_t parameter, double value) {
    std::map<std::size_t, std::unique_ptr<TrialMachine>> changed;
    for (const std::size_t index : rows) {
      const std::size_t machine = rows_[index].machine;
      if (!changed.contains(machine)) changed[machine] = with_change(machine, parameter, value);
    }
    std::vector<double> result(rows.size());
    for_each_index(rows.size(), {.threads = options_.parallelism.threads}, [&](std::size_t i) {
      const Row& row = rows_[rows[i]];
      result[i] = loss_of(row, predict_quickly(row, *changed.at(row.machine)));
    });
    return result;
  }

  // A resource that limits no row has no slope to follow, however wrong its value is. So each
  // parameter that the rows could not determine is tried across its range.
  void survey() {
    const int trials = effort_.trials;
    constexpr double worthwhile = 0.97;
    for (std::size_t j = 0; j < unknowns_.size(); ++j) {
      Unknown& unknown = unknowns_[j];
      if (unknown.free || informed_[j] || acquitted_[j] || reach_[j].empty()) continue;
      const auto total = [&](double value) {
        const std::vector<double> each = losses(reach_[j], j, value);
        return std::accumulate(each.begin(), each.end(), 0.0);
      };
      double best = total(unknown.value) * worthwhile;
      for (int trial = 0; trial < trials; ++trial) {
        const double value =
            unknown.least + (unknown.most - unknown.least) * (trial + 0.5) / trials;
        if (const double loss = total(value); loss < best)
          std::tie(best, unknown.value) = std::pair(loss, value);
      }
      if (unknown.value != unknown.start) move_to(unknowns_);
    }
  }

  // Samples rows from the longest down, in growing strides. The longest matter most, since they may
  // be the only ones that reach DRAM or the power limit.
  [[nodiscard]] Rows probes_of(Rows rows) const {
    constexpr std::size_t even_probes = 10;
    std::ranges::stable_sort(rows, std::greater(), [&](std::size_t index) {
      return fit_.points[rows_[index].first_point].measured;
    });
    Rows probes;
    for (std::size_t i = 0; i < rows.size(); i += 1 + std::min(i, rows.size() / even_probes)) {
      probes.push_back(rows[i]);
    }
    if (probes.size() > effort_.most_probes)
      probes.erase(probes.begin() + std::ptrdiff_t(effort_.most_probes) - 1, probes.end() - 1);
    return probes;
  }

  [[nodiscard]] bool may_move(std::size_t parameter) const {
    return !settled_[parameter] &&
           (!testimony_ || burden_of(*testimony_, fit_.parameters[parameter]));
  }

  // Whether the rows tell the ends of the parameter's range apart. A cause must do so noticeably.
  bool bears_on(const Rows& rows, std::size_t parameter) {
    constexpr double noticeable = 0.01;
    const std::vector<double> least = losses(rows, parameter, unknowns_[parameter].least);
    const std::vector<double> most = losses(rows, parameter, unknowns_[parameter].most);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (std::abs(least[i] - most[i]) > (testimony_ ? noticeable * rows_[rows[i]].weight : 0))
        return true;
    }
    return false;
  }

  // Finds the rows that each parameter can affect, from a few of each kind at its extremes.
  void find_reach() {
    std::map<std::size_t, Rows> kinds;
    for (const std::size_t index : training_) kinds[rows_[index].kind].push_back(index);
    reach_.assign(unknowns_.size(), {});
    for (const auto& [kind, members] : kinds) {
      const Rows sample = probes_of(members);
      for (const std::size_t j : space_.parameters_of(rows_[members.front()].machine)) {
        if (!may_move(j) || !bears_on(sample, j)) continue;
        reach_[j].insert(reach_[j].end(), members.begin(), members.end());
      }
    }
  }

  // Frees the few parameters that explain most, and returns the others to their starts.
  void choose_causes(Testimony testimony, SelectionProblem problem) {
    problem.shapes.resize(fit_.points.size());
    for (const Row& row : rows_)
      std::fill_n(&problem.shapes[row.first_point], row.columns.size(), row.shape);
    for (std::size_t j = 0; j < unknowns_.size(); ++j) {
      const Slopes& slopes = problem.slopes[j];
      Unknown& unknown = unknowns_[j];
      informed_[j] = is_determined(slopes, weights_, first_noise, unknown);
      for (std::size_t i = 0; i < slopes.values.size(); ++i)
        problem.residuals[slopes.residuals[i]] -=
            slopes.values[i] * (unknown.value - unknown.start);
      unknown.value = unknown.start;
      if (!slopes.values.empty() && !acquitted_[j])
        problem.suspects.push_back({j, burden_of(testimony, fit_.parameters[j]).value_or(0)});
    }
    selection_ = select_causes(problem);
    for (const Choice& choice : selection_.choices) {
      unknowns_[choice.unknown].free = true;
      unknowns_[choice.unknown].value = choice.value;
    }
  }

  void choose_parameters(double noise) {
    dependents_ = reach_;
    for (Unknown& unknown : unknowns_) unknown.free = false;
    std::vector<double> now = residuals(unknowns_);
    std::vector<Slopes> all = slopes(unknowns_, true);
    if (!testimony_) return choose_determined(all, weights_, noise, unknowns_);
    choose_causes(*testimony_, {.residuals = std::move(now),
                                .weights = weights_,
                                .slopes = std::move(all),
                                .unknowns = unknowns_});
  }

  // The linear model can choose what the full one does not bear out: a change that is lost in its
  // uncertainty, or hardware that would have to be faster than any is. The weakest such choice goes
  // back to its start for the rest of the stage. Returns whether there was one.
  bool acquit_one() {
    constexpr double least_deviations = 2;
    const auto deviations = [&](const Choice& choice) {
      const Unknown& unknown = unknowns_[choice.unknown];
      const bool is_fastest = unknown.value == (choice.slows ? unknown.least : unknown.most);
      if (is_fastest && fit_.parameters[choice.unknown].kind != Kind::stack) return 0.0;
      const double change = std::abs(unknown.value - unknown.start);
      return change > 0 ? change / unknown.uncertainty : 0;
    };
    const auto weakest = std::ranges::min_element(selection_.choices, {}, deviations);
    if (weakest == selection_.choices.end() || deviations(*weakest) >= least_deviations)
      return false;
    Unknown& unknown = unknowns_[weakest->unknown];
    unknown.value = unknown.start;
    unknown.free = false;
    acquitted_[weakest->unknown] = true;
    selection_.choices.erase(weakest);
    return true;
  }

  void fit_rounds() {
    const LeastSquaresProblem problem{
        weights_, [&](const std::vector<Unknown>& at) { return residuals(at); },
        [&](const std::vector<Unknown>& at) { return slopes(at, false); }};
    const int rounds = effort_.rounds;
    double noise = first_noise;
    for (int round = 0; round < rounds; ++round) {
      report(fmt::format("fitting {} rows, round {} of {}", training_.size(), round + 1, rounds));
      start_round(round);
      if (round == 0) find_reach();
      if (round > 0 && round + 1 < rounds) survey();
      // The last round refines the parameters that the earlier ones chose.
      if (round + 1 < rounds)
        choose_parameters(std::clamp(noise, least_noise, first_noise) / effort_.tolerance);
      if (round > 0 && std::ranges::none_of(unknowns_, &Unknown::free)) return;
      noise = minimize(problem, effort_.iterations, unknowns_);
      while (acquit_one()) noise = minimize(problem, effort_.iterations, unknowns_);
    }
  }

  // Records a stage's values, which become the start of the next. What its rows have determined
  // stays, whether they moved it or found it right.
  void settle() {
    using Status = FitParameter::Status;
    for (const Choice& choice : selection_.choices) fit_.moved.push_back(choice.unknown);
    if (selection_.unchecked) fit_.unchecked.push_back(*selection_.unchecked);
    for (std::size_t j = 0; j < unknowns_.size(); ++j) {
      if (reach_[j].empty()) continue;
      Unknown& unknown = unknowns_[j];
      FitParameter& parameter = fit_.parameters[j];
      const bool inside = unknown.value > unknown.least && unknown.value < unknown.most;
      parameter.value = unknown.value;
      parameter.uncertainty = unknown.free ? unknown.uncertainty : 0;
      parameter.status = !unknown.free ? Status::undetermined
                         : inside      ? Status::fitted
                                       : Status::at_bound;
      if (unknown.free && !testimony_) fit_.moved.push_back(j);
      settled_[j] = unknown.free || (informed_[j] && !selection_.unchecked);
      unknown.start = unknown.value;
      unknown.free = false;
    }
  }

  // Without a testimony, the rows move all parameters that they determine.
  void fit_stage(std::optional<Testimony> testimony, Rows rows) {
    testimony_ = testimony;
    training_ = std::move(rows);
    weights_.assign(fit_.points.size(), 0);
    informed_.assign(unknowns_.size(), false);
    acquitted_ = informed_;
    effort_ = for_runs;
    for (const std::size_t index : training_) {
      const Row& row = rows_[index];
      std::fill_n(&weights_[row.first_point], row.columns.size(), row.weight);
      if (row.kernel) effort_ = for_kernels;
    }
    fit_rounds();
    settle();
  }

  const Simulator& simulator_;
  const FitOptions& options_;
  std::function<bool(const schema::Scenario&)> leaves_out_;
  Effort effort_ = for_kernels;
  Fit fit_;
  std::vector<Row> rows_;
  std::map<std::string, std::size_t> kinds_;
  Rows all_;
  Rows training_;  // of the present stage
  std::optional<Testimony> testimony_;
  Selection selection_;
  // For each point.
  std::vector<double> weights_;
  std::vector<double> corrections_;
  std::vector<double> logs_;
  FitSpace space_;  // declared after the members that `prepare` fills
  std::vector<Unknown> unknowns_;
  // For each parameter: whether an earlier stage has determined it, and whether this one does.
  std::vector<bool> settled_;
  std::vector<bool> informed_;
  std::vector<bool> acquitted_;
  std::vector<Rows> reach_;       // for each parameter, the rows that it can affect
  std::vector<Rows> dependents_;  // and those that it affects in this round
  std::vector<std::unique_ptr<TrialMachine>> machines_;
};

Fit fit_by_shapes(const Simulator& simulator, const std::vector<Measurement>& rows,
                  const FitOptions& options) {
  return Fitter(simulator, rows, options,
                [&](const schema::Scenario& scenario) {
                  return is_left_out(scenario, options.left_out_share);
                })
      .run();
}

Fit fit_by_sources(const Simulator& simulator, const std::vector<Measurement>& rows,
                   const FitOptions& options) {
  std::set<std::string> publishers;
  for (const Measurement& row : rows) publishers.insert(publisher_of(row.scenario));
  if (publishers.size() < 2)
    throw InputError("--leave-out-sources",
                     "needs rows of two sources or more; name them in a column `source`");
  Fit fit = fit_by_shapes(simulator, rows, options);
  fit.by_sources = true;
  for (const std::string& publisher : publishers) {
    if (options.report) options.report("without " + publisher);
    const Fit fold = Fitter(simulator, rows, options, [&](const schema::Scenario& scenario) {
                       return publisher_of(scenario) == publisher;
                     }).run();
    // Every fit has the same points, in the same order.
    for (std::size_t index = 0; index < fit.points.size(); ++index) {
      if (fold.points[index].left_out) fit.points[index] = fold.points[index];
    }
  }
  return fit;
}

}  // namespace

Fit fit_parameters(const Simulator& simulator, const std::vector<Measurement>& rows,
                   const FitOptions& options) {
  return (options.leaves_out_sources ? fit_by_sources : fit_by_shapes)(simulator, rows, options);
}

schema::Calibration fitted_values(const Fit& fit) {
  schema::Calibration calibration;
  calibration.set_version(format_version);
  for (const FitParameter& parameter : fit.parameters) {
    // A wait that the description rules out, and the rows do too, needs no entry.
    if (!parameter.was_fitted() || (parameter.value == 0 && parameter.start == 0)) continue;
    schema::FittedValue& value = *calibration.add_values();
    *(parameter.kind == Kind::device   ? value.mutable_device()
      : parameter.kind == Kind::system ? value.mutable_system()
                                       : value.mutable_stack()) = parameter.owner;
    value.set_path(parameter.path);
    value.set_value(format_quantity(parameter.value, parameter.unit));
    value.set_uncertainty(format_quantity(parameter.uncertainty, parameter.unit, 2));
  }
  return calibration;
}

}  // namespace rooftile
