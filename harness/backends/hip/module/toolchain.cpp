#include "harness/backends/hip/module/toolchain.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>

#include <dlfcn.h>
#include <fmt/format.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/backends/hip/module/api.hpp"
#include "harness/core/error.hpp"
#include "harness/io/temporary_folder.hpp"

namespace nnbench::hip {
namespace {

void check(hiprtcResult status, std::string_view action) {
    if (status == HIPRTC_SUCCESS) return;
    throw DeviceError(
        fmt::format("the run-time compiler cannot {}: {}", action, hiprtcGetErrorString(status)));
}

std::pair<int, int> version() {
    std::pair<int, int> number;
    check(hiprtcVersion(&number.first, &number.second), "tell its version");
    return number;
}

/// hipRTC's version number is the same in every ROCm release, so its library's name and size count too.
/// It also takes options from the environment.
std::string identity() {
    const auto [major, minor] = version();
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&hiprtcVersion), &library);
    const auto path = std::filesystem::canonical(library.dli_fname);
    const char* more_options = std::getenv("HIPRTC_COMPILE_OPTIONS_APPEND");
    return fmt::format("{}.{} {} {} {}", major, minor, path.filename().string(),
                       std::filesystem::file_size(path), more_options != nullptr ? more_options : "");
}

/// Each major release of CUDA drops old cards, which its driver still runs. hipRTC has no list to ask for.
std::string obstacle_for([[maybe_unused]] const DeviceInfo& device) {
#if defined(CUDA_VERSION)
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count), "list its targets");
    std::vector<int> targets(count);
    check(nvrtcGetSupportedArchs(targets.data()), "list its targets");
    const auto is_it = [&](int target) { return device.architecture == fmt::format("sm_{}", target); };
    if (std::ranges::none_of(targets, is_it)) {
        return fmt::format(
            "NVRTC {}.{} compiles for sm_{} to sm_{}, and not for {}; build nnbench with a CUDA that does",
            version().first, version().second, targets.front(), targets.back(), device.architecture);
    }
#endif
    return {};
}

std::vector<std::string> options_for(const DeviceInfo& device) {
    if (device.architecture.starts_with("gfx")) {
        return {"--gpu-architecture=" + device.architecture, "-std=c++20", "-O3"};
    }
    std::vector<std::string> options{"--gpu-architecture=" + compiler_target(device), "-std=c++20",
                                     "--device-as-default-execution-space"};
    // Textures and the device runtime cost 12 ms a program to declare, and the driver's cache would repeat
    // ours.
    if (version() >= std::pair(12, 9)) options.insert(options.end(), {"--minimal", "--no-cache"});
    return options;
}

std::string log_of(hiprtcProgram program) {
    std::size_t size = 0;
    check(hiprtcGetProgramLogSize(program, &size), "give its log");
    std::string log(size + 1, '\0');
    check(hiprtcGetProgramLog(program, log.data()), "give its log");
    log.resize(log.find('\0'));
    return log;
}

Compiled compile(const Source& source, std::span<const std::string> options) {
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6
    // This hipRTC compiles one program at a time, and crashes in a thread that has to wait for its lock.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
#endif
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : source.headers) {
        names.push_back(name.c_str());
        texts.push_back(text.c_str());
    }
    hiprtcProgram program = nullptr;
    check(hiprtcCreateProgram(&program, source.text.c_str(), "program.hip", static_cast<int>(names.size()),
                              texts.data(), names.data()),
          "create a program");
    const std::unique_ptr<hiprtcProgram, decltype(&hiprtcDestroyProgram)> owner(&program,
                                                                                &hiprtcDestroyProgram);

    std::vector<const char*> words;
    for (const std::string& option : options) words.push_back(option.c_str());
    hiprtcResult status = hiprtcAddNameExpression(program, source.entry.c_str());
    if (status == HIPRTC_SUCCESS)
        status = hiprtcCompileProgram(program, static_cast<int>(words.size()), words.data());
    const char* symbol = nullptr;
    if (status == HIPRTC_SUCCESS) status = hiprtcGetLoweredName(program, source.entry.c_str(), &symbol);
    if (status != HIPRTC_SUCCESS) {
#if defined(HIP_VERSION_MAJOR)
        TemporaryFolder().require_room();  // hipRTC works through files.
#endif
        return std::unexpected(log_of(program) + hiprtcGetErrorString(status));
    }

    std::size_t size = 0;
    check(hiprtcGetCodeSize(program, &size), "give the code");
    CodeObject code{symbol, std::string(size, '\0'), log_of(program)};
    check(hiprtcGetCode(program, code.image.data()), "give the code");
    return code;
}

}  // namespace

Toolchain toolchain_for(const DeviceInfo& device) {
    return {identity(), options_for(device), device.subgroup_size, compile, obstacle_for(device)};
}

}  // namespace nnbench::hip
