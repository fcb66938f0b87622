#pragma once

#include <memory>
#include <tuple>

#include "harness/user/binaries/gpu_binary.hpp"
#include "harness/user/case_context.hpp"
#include "harness/user/memo.hpp"
#include "harness/user/run_time_source.hpp"
#include "harness/user/shader.hpp"

// Each class compiles a source when a case first needs it, and makes all of a step but its grid.
// Errors are RequestErrors with the manifest's line.
namespace nnbench {

/// What decides a launch's code: the variant, the architecture, and the assertions about its arguments.
using BuildKey = std::tuple<const LaunchSettings*, Variant, std::string, std::string>;

class VulkanLaunches {
public:
    /// Validates a .spv file before any case needs it.
    void read(const SourceFile& source);
    /// Matches the buffers, scalars and constants to what the shader declares, and the shader to the device.
    Launch make(const LaunchSettings& settings, const CaseContext& context);

private:
    std::map<std::filesystem::path, std::string> spirv_;
    Memo<BuildKey, Shader> shaders_;
};

class HipLaunches {
public:
    /// The backend compiles what the run-time compiler can, and checks those arguments then.
    Launch make(const LaunchSettings& settings, const CaseContext& context);

private:
    struct Code {
        Program program;
        std::vector<ParameterType> parameters;
    };

    /// By architecture. Nothing where the run-time compiler is not the one to use.
    Memo<std::pair<const LaunchSettings*, std::string>, std::optional<RunTimeSource>> run_time_sources_;
    Memo<BuildKey, Code> binaries_;
};

class HostFunction;

class HostCalls {
public:
    LibraryCall make(const LaunchSettings& settings, const CaseContext& context);

private:
    Memo<BuildKey, std::shared_ptr<HostFunction>> functions_;
};

}  // namespace nnbench
