#pragma once

#include <memory>

#include "validate/fit/fit.h"

namespace rooftile {

const Provenance& provenance_in(const MachineDescription& description, Kind kind);

// The parameters of the machines that some rows use, and those machines at any trial values.
class FitSpace {
 public:
  // A parameter belongs to the description that the rows name, unless several built-in ones
  // inherit it from one place, which then owns it. A field under --set or --scale is not fitted.
  FitSpace(std::vector<std::shared_ptr<const MachineDescription>> machines,
           const std::vector<std::string>& only, const std::vector<std::string>& except);

  [[nodiscard]] const std::vector<FitParameter>& parameters() const { return parameters_; }
  [[nodiscard]] std::size_t machines() const { return machines_.size(); }
  [[nodiscard]] const std::vector<std::size_t>& parameters_of(std::size_t machine) const {
    return used_[machine];
  }

  // `values` has one for each parameter.
  [[nodiscard]] MachineDescription machine_at(std::size_t machine,
                                              const std::vector<double>& values) const;
  // Changes one parameter of a description from `machine_at`.
  void change(MachineDescription& description, std::size_t parameter, double value) const;

 private:
  void add_parameters(Kind kind, std::size_t machine, const std::vector<std::string>& only,
                      const std::vector<std::string>& except);
  [[nodiscard]] std::string owner_of_path(Kind kind, const Provenance& provenance,
                                          const std::string& path) const;

  std::vector<std::shared_ptr<const MachineDescription>> machines_;
  std::vector<FitParameter> parameters_;
  std::vector<std::vector<std::size_t>> used_;
};

}  // namespace rooftile
