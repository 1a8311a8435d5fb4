#pragma once

#include "readers/compiled/toolchain/toolchain.h"

namespace rooftile {

namespace schema {
class Result;
class Scenario;
}  // namespace schema

// A user's kernel, from `kernel --code`.
struct CompiledCase {
  compiled::PreparedKernel prepared;
  compiled::KernelProgram kernel;
};

compiled::KernelRequest kernel_request_of(const schema::Scenario& scenario);

// Also writes what Triton chose into `scenario`.
CompiledCase read_compiled_case(schema::Scenario& scenario, const Device& device,
                                const compiled::Toolchain& toolchain);

// Adds what the compiler made of it, and the warnings.
void describe_code(const CompiledCase& code, const Device& device, schema::Result& result);

// Runs the engine, and deals the launch's `time` to the lines of its source.
void add_line_times(const CompiledCase& code, const Device& device, Hertz clock, Seconds time,
                    schema::Result& result);

}  // namespace rooftile
