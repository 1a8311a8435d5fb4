#include "validate/fit/fit.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "validate/fit/least_squares.h"

namespace rooftile {
namespace {

using Status = FitParameter::Status;

// GEMMs and row-wise operators, timed by an altered machine with 2% of noise.
std::vector<Measurement> made_up_rows(const std::vector<std::string>& alterations, int count,
                                      const char* fidelity) {
  std::mt19937_64 random(1);
  const auto edge = [&](int bits) { return Count{64} << (random() % bits); };
  std::string table = "device,stack,op,m,n,k,rows,cols,calibration,fidelity\n";
  for (int i = 0; i < count; ++i) {
    const Count m = edge(8) / 64 * (1 + static_cast<Count>(random() % 24));
    const Count n = edge(9);
    table += i % 4 == 0 ? fmt::format("h100-sxm,reference,add,,,,{},{},none,{}\n", m, n, fidelity)
                        : fmt::format("h100-sxm,reference,gemm,{},{},{},,,none,{}\n", m, n, edge(8),
                                      fidelity);
  }
  std::vector<Measurement> rows = parse_measurements(table, "made-up.csv").rows;
  const Simulator simulator;
  for (Measurement& row : rows) {
    schema::Scenario altered = row.scenario;
    altered.mutable_set()->Add(alterations.begin(), alterations.end());
    const double noise = 0.07 * (ratio(random() % 1001, 1000) - 0.5);
    row.measured["time_us"] = simulator.run(altered).time_us() * (1 + noise);
  }
  return rows;
}

const FitParameter& named(const Fit& fit, const std::string& name) {
  for (const FitParameter& parameter : fit.parameters) {
    if (parameter.name() == name) return parameter;
  }
  throw std::out_of_range(name);
}

double left_out_error(const Fit& fit, double FitPoint::* prediction) {
  double total = 0;
  double count = 0;
  for (const FitPoint& point : fit.points) {
    total += point.left_out ? std::abs(point.*prediction / point.measured - 1) : 0;
    count += point.left_out ? 1 : 0;
  }
  return total / count;
}

const std::vector<std::string> slower = {"hbm.bandwidth=2.68 TB/s",
                                         "stack.kernels.gemm.overhead=4 us",
                                         "stack.kernels.rowwise.overhead=2 us"};

// Only the sum of the device's launch latency and a library's overhead shows in one launch.
double fixed_cost(const Fit& fit, const std::string& family) {
  return named(fit, "h100-sxm:launch_latency").value +
         named(fit, "reference:kernels." + family + ".overhead").value;
}

void expect_recovery(const Fit& fit) {
  const FitParameter& efficiency = named(fit, "h100-sxm:hbm.efficiency");
  EXPECT_NEAR(efficiency.value / efficiency.start, 0.8, 0.8 * 0.03);
  EXPECT_GT(efficiency.uncertainty, 0);
  const double latency = named(fit, "h100-sxm:launch_latency").start;
  EXPECT_NEAR(fixed_cost(fit, "gemm") / (latency + 4e-6), 1, 0.03);
  EXPECT_NEAR(fixed_cost(fit, "rowwise") / (latency + 2e-6), 1, 0.03);
  EXPECT_GT(left_out_error(fit, &FitPoint::before), 0.15);
  EXPECT_LT(left_out_error(fit, &FitPoint::after), 0.03);
}

TEST(Fit, RecoversAFifthLessBandwidthAndAlteredOverheads) {
  const Fit fit = fit_parameters(Simulator(), made_up_rows(slower, 800, "analytic"));
  expect_recovery(fit);
  EXPECT_EQ(named(fit, "reference:kernels.decode.overhead").status, Status::unused);
  EXPECT_EQ(named(fit, "hgx-h100:scale_up.efficiency").status, Status::unused);
}

TEST(Fit, RecoversThemThroughTheEnginesCorrections) {
  expect_recovery(fit_parameters(Simulator(), made_up_rows(slower, 400, "cycle")));
}

// Rows of `table`, timed on an altered machine with 2% of noise.
Fit fit_altered(const std::string& table, const std::vector<std::string>& alterations,
                const std::vector<std::string>& only) {
  std::vector<Measurement> rows = parse_measurements(table, "made-up.csv").rows;
  std::mt19937_64 random(1);
  const Simulator simulator;
  for (Measurement& row : rows) {
    schema::Scenario altered = row.scenario;
    altered.mutable_set()->Add(alterations.begin(), alterations.end());
    const schema::Result result = simulator.run(altered);
    const double noise = 1 + 0.07 * (ratio(random() % 1001, 1000) - 0.5);
    row.measured[result.has_time_us() ? "time_us" : "step_time_s"] =
        noise * std::max(result.time_us(), result.step_time_s());
  }
  return fit_parameters(simulator, rows, {.only = only});
}

TEST(Fit, RecoversAnAlteredNetworkWithinFivePercent) {
  std::string table = "device,op,gpus,bytes\n";
  for (const int gpus : {8, 32}) {
    for (const char* op : {"all_reduce", "all_gather", "all_to_all"}) {
      for (int bits = 6; bits < 33; ++bits)
        table += fmt::format("h100-sxm,{},{},{}\n", op, gpus, Count{1} << bits);
    }
  }
  const std::map<std::string, double> truth = {{"scale_up.latency", 1.5e-6},
                                               {"scale_up.efficiency", 0.7},
                                               {"scale_out.latency", 2e-5},
                                               {"scale_out.efficiency", 0.6}};
  std::vector<std::string> alterations;
  alterations.reserve(truth.size());
  for (const auto& [path, value] : truth)
    alterations.push_back(fmt::format("system.{}={}", path, value));
  const Fit fit = fit_altered(table, alterations, {"hgx-h100:"});
  for (const auto& [path, value] : truth)
    EXPECT_NEAR(named(fit, "hgx-h100:" + path).value / value, 1, 0.05) << path;
}

TEST(Fit, RecoversWhatOverlapCostsFromSteps) {
  std::string table = "calibration,device,model,fidelity,zero,nic_gbps,gpus,seq,global_batch\n";
  for (int row = 0; row < 200; ++row)
    table += fmt::format("none,h100-sxm,llama-3-8b,analytic,3,100,16,{},16\n", 8192 + 16 * row);
  // Here an SM adds 0.5% to a step, so the noise of 160 rows is worth a third of one. Past 33
  // SMs it adds a quarter as much, which is too little to recover within 5%.
  const Fit fit = fit_altered(table, {"stack.training.overlap_sms=26"}, {"overlap_sms"});
  EXPECT_NEAR(named(fit, "nemo:training.overlap_sms").value / 26, 1, 0.05);
}

TEST(Fit, IsTheSameOnAnyNumberOfThreadsAndIgnoresTheRowsLeftOut) {
  std::vector<Measurement> rows = made_up_rows(slower, 100, "analytic");
  const Fit alone = fit_parameters(Simulator(), rows, {.parallelism = {.threads = 1}});
  for (Measurement& row : rows) {
    if (is_left_out(row.scenario, 0.2)) row.measured["time_us"] *= 10;
  }
  const Fit shared = fit_parameters(Simulator(), rows, {.parallelism = {.threads = 3}});
  EXPECT_EQ(fitted_values(alone).SerializeAsString(), fitted_values(shared).SerializeAsString());
  EXPECT_GT(fitted_values(alone).values_size(), 1);
}

TEST(Fit, JudgesEachSourceByAFitThatNeverSawIt) {
  // Two releases of one source share a card, and the other source's card has a fifth less
  // bandwidth.
  std::vector<Measurement> rows = made_up_rows({}, 60, "analytic");
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row].scenario.set_source(row % 2 == 0 ? "lab-1.0" : "lab/b");
  const FitOptions options{.leaves_out_sources = true, .only = {"hbm.efficiency"}};
  EXPECT_THROW(fit_parameters(Simulator(), rows, options), InputError);
  for (Measurement row : made_up_rows({"hbm.efficiency=0.7"}, 60, "analytic")) {
    row.scenario.set_source("cloud");
    rows.push_back(row);
  }
  const Fit before = fit_parameters(Simulator(), rows, options);
  for (Measurement& row : rows)
    row.measured["time_us"] *= row.scenario.source() == "cloud" ? 1.2 : 1;
  const Fit after = fit_parameters(Simulator(), rows, options);
  int moved = 0;
  for (std::size_t index = 0; index < after.points.size(); ++index) {
    EXPECT_TRUE(after.points[index].left_out);
    if (after.points[index].after == before.points[index].after) continue;
    EXPECT_NE(rows[after.points[index].row].scenario.source(), "cloud");
    ++moved;
  }
  EXPECT_GT(moved, 10);
}

TEST(Fit, AShapeIsLeftOutOnEveryDeviceOrOnNone) {
  int left_out = 0;
  for (Measurement& row : made_up_rows({}, 400, "roofline")) {
    const bool here = is_left_out(row.scenario, 0.2);
    row.scenario.set_device("mi300x");
    row.scenario.set_dtype("fp8");
    EXPECT_EQ(is_left_out(row.scenario, 0.2), here);
    left_out += here ? 1 : 0;
  }
  EXPECT_NEAR(left_out, 80, 25);
}

// y = a + b x + c x: the last two act only together.
LeastSquaresProblem line_through(const std::vector<double>& ys) {
  return {std::vector<double>(ys.size(), 1),
          [ys](const std::vector<Unknown>& u) {
            std::vector<double> residuals(ys.size());
            for (std::size_t x = 0; x < ys.size(); ++x)
              residuals[x] = u[0].value + (u[1].value + u[2].value) * as_double(x) - ys[x];
            return residuals;
          },
          [ys](const std::vector<Unknown>&) {
            std::vector<Slopes> slopes(3);
            for (std::size_t x = 0; x < ys.size(); ++x) {
              for (Slopes& slope : slopes) {
                slope.residuals.push_back(x);
                slope.values.push_back(&slope == slopes.data() ? 1 : as_double(x));
              }
            }
            return slopes;
          }};
}

TEST(LeastSquares, MovesOneOfTwoThatActTogetherAndShrugsOffAnOutlier) {
  const LeastSquaresProblem problem = line_through({1, 3, 5, 70, 9, 11, 13, 15});
  std::vector<Unknown> unknowns(3, {.value = 0.5, .start = 0.5, .least = 0, .most = 5});
  choose_determined(problem.slopes(unknowns), problem.weights, 0.01, unknowns);
  EXPECT_NE(unknowns[1].free, unknowns[2].free);
  minimize(problem, 100, unknowns);
  EXPECT_NEAR(unknowns[0].value, 1, 0.1);
  EXPECT_NEAR(unknowns[1].value + unknowns[2].value, 2, 0.03);
}

TEST(LeastSquares, StopsAtABound) {
  const LeastSquaresProblem problem = line_through({9, 9, 9, 9});
  std::vector<Unknown> unknowns = {{.value = 1, .least = 0, .most = 5, .free = true}, {}, {}};
  minimize(problem, 100, unknowns);
  EXPECT_EQ(unknowns[0].value, 5);
}

}  // namespace
}  // namespace rooftile
