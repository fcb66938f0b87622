#pragma once

#include <string>

#include "harness/core/files.hpp"
#include "harness/core/plan.hpp"

namespace nnbench::test {

/// Lets the plan's tensor-core instructions run on the HIP emulator.
inline void use_instruction_models(Plan& plan) {
    for (Step& step : plan.steps) {
        auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        for (const std::string name : {"mma.hiph", "hopper.hiph"}) {
            launch->program.headers["kernels/common/" + name] =
                read_file(NNBENCH_INSTRUCTION_MODELS "/" + name, 1 << 20);
        }
        launch->program.defines["MODEL_SHARED_BYTES"] = std::to_string(launch->dynamic_shared_bytes);
    }
}

}  // namespace nnbench::test
