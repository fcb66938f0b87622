#include "harness/user/python_declarations.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <reproc++/run.hpp>

#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/names.hpp"
#include "harness/io/temporary_folder.hpp"

namespace nnbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PythonDeclaration, file, is_earlier_form, is_default_peer, name, operation,
                                   origin, manifest, runs_on_cpu, runs_on_gpu, parameters, required)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExportedOperation, file, origin)

bool is_python_file(const std::filesystem::path& file) {
    return lowercase(file.extension().string()) == ".py";
}

PythonDeclarations parse_declarations(std::string_view json) {
    const auto answer = nlohmann::json::parse(json);
    if (answer.contains("error")) throw RequestError(answer["error"].get<std::string>());
    return {.kernels = answer.at("kernels"), .operations = answer.at("operations")};
}

std::vector<std::string> python_command(std::string action) {
    const char* named = std::getenv("NNBENCH_PYTHON");
    // Exporting takes seconds, so the first process leaves the graphs here for the workers.
    static const TemporaryFolder graphs;
    // Unbuffered, so that what a function printed is not lost when it crashes.
    return {named != nullptr && *named != '\0' ? named : "python3", "-u",
            library_folder() / "nnbench_launcher.py", std::move(action), graphs.path()};
}

PythonDeclarations read_declarations(std::span<const std::string> arguments) {
    std::vector<std::string> command = python_command("declare");
    command.insert(command.end(), arguments.begin(), arguments.end());
    reproc::options options;
    options.redirect.in.type = reproc::redirect::discard;
    options.redirect.err.type = reproc::redirect::parent;
    constexpr std::chrono::minutes time_limit{10};
    options.deadline = time_limit;
    options.stop = {.first = {reproc::stop::wait, reproc::deadline},
                    .second = {reproc::stop::kill, reproc::infinite}};
    std::string answer;
    const auto [status, error] =
        reproc::run(command, options, reproc::sink::string(answer), reproc::sink::null);
    if (error == std::errc::timed_out)
        throw RequestError(
            fmt::format("importing the Python files took over {} minutes", time_limit.count()));
    if (error) {
        throw RequestError(
            fmt::format("cannot run {}: {}. NNBENCH_PYTHON names the interpreter for Python kernels",
                        command.front(), error.message()));
    }
    if (!nlohmann::json::accept(answer)) {
        throw RequestError(fmt::format("{} ended with status {} before it had imported the Python files",
                                       command.front(), status));
    }
    return parse_declarations(answer);
}

}  // namespace nnbench
