// Compiles a HIP source into a shared library for the host.

#include "harness/backends/hip/module/toolchain.hpp"

#include <cstdlib>
#include <ranges>

#include <fmt/format.h>
#include <reproc++/run.hpp>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"

namespace nnbench::hip {
namespace {

constexpr Index max_file_bytes = Index{64} << 20;
constexpr const char* device_header = NNBENCH_EMULATOR_DIR "/device.hiph";
constexpr const char* interface_header = NNBENCH_EMULATOR_DIR "/interface.hpp";

/// No macro can turn `extern __shared__ Element name[];` into host code, so it is rewritten as a pointer.
std::string with_dynamic_shared(std::string text) {
    constexpr std::string_view keywords = "extern __shared__";
    for (auto at = text.find(keywords); at != std::string::npos; at = text.find(keywords, at)) {
        const auto brackets = text.find("[]", at);
        if (brackets == std::string::npos) break;
        text.replace(brackets, 2, " = NnbenchDynamicShared{}");
        text.insert(text.rfind(' ', brackets - 1), "* const");
        text.erase(at, keywords.size());
    }
    return text;
}

Compiled compile_in(const std::filesystem::path& folder, const Source& source,
                    std::span<const std::string> options) {
    for (const auto& [name, text] : source.headers) {
        if (std::filesystem::path(name).is_absolute() || name.contains("..")) {
            return std::unexpected(
                fmt::format("the emulator cannot include {}, which is outside its folder", name));
        }
        write_file(folder / name, with_dynamic_shared(text));
    }
    write_file(folder / "program.cpp", fmt::format("{}\nNNBENCH_EXPORT_KERNEL({})\n",
                                                   with_dynamic_shared(source.text), source.entry));

    std::vector<std::string> command{
        NNBENCH_EMULATOR_COMPILER, "-include", device_header, "program.cpp", "-o", "program.so"};
    command.insert(command.end(), options.begin(), options.end());
    reproc::options settings;
    settings.working_directory = folder.c_str();
    settings.redirect.err.type = reproc::redirect::pipe;
    std::string log;
    const auto [status, error] =
        reproc::run(command, settings, reproc::sink::null, reproc::sink::string(log));
    if (error) throw DeviceError(fmt::format("cannot run {}: {}", command.front(), error.message()));
    if (status != 0) return std::unexpected(log);

    const std::string library = read_file(folder / "program.so", max_file_bytes);
    const auto size = std::ssize(library);
    return CodeObject{"nnbench_kernel",
                      std::string(reinterpret_cast<const char*>(&size), sizeof size) + library};
}

Compiled compile(const Source& source, std::span<const std::string> options) {
    std::string folder = std::filesystem::temp_directory_path() / "nnbench-emulator-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw DeviceError("cannot make the folder " + folder);
    Compiled compiled = compile_in(folder, source, options);
    std::filesystem::remove_all(folder);
    return compiled;
}

}  // namespace

Toolchain toolchain_for(const DeviceInfo& device) {
    // Plays a card that the compiler cannot target.
    const char* obstacle = std::getenv("NNBENCH_EMULATOR_OBSTACLE");
    return {
        .identity = NNBENCH_EMULATOR_COMPILER + read_file(device_header, max_file_bytes) +
                    read_file(interface_header, max_file_bytes),
        .options = {"-std=c++20",
                    "-O1",
                    "-march=x86-64-v3",
                    "-w",
                    "-I.",
                    "-pipe",
                    "-shared",
                    "-fPIC",
                    "-nostdlib",
                    "-nostdinc",
                    "-fno-use-linker-plugin",
                    "-fvisibility=hidden",
                    "-fno-gnu-unique",
                    "-fno-exceptions",
                    "-fno-asynchronous-unwind-tables",
                    "-fno-threadsafe-statics",
                    "-fno-strict-aliasing",
                    "-fno-math-errno",
                    "-fsanitize=alignment,bounds",
                    "-fno-sanitize-recover=all"},
        .wave_size = device.subgroup_size,
        .compile = compile,
        .obstacle = obstacle != nullptr ? obstacle : "",
    };
}

}  // namespace nnbench::hip
