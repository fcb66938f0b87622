#include "tests/support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include <reproc++/run.hpp>

#include "harness/core/files.hpp"
#include "harness/suites/tensor_forms.hpp"

namespace nnbench::test {

const Registry& registry() {
    static const Registry builtin = builtin_registry();
    return builtin;
}

const Kernel& builtin_kernel(const Case& problem, std::string_view name) {
    const auto kernels = registry().kernels_for(*problem.operation);
    const auto found = std::ranges::find(kernels, name, &Kernel::name);
    if (found == kernels.end()) throw std::invalid_argument("there is no kernel " + std::string(name));
    return **found;
}

Case parse_case(std::string_view specification) {
    std::istringstream words{std::string(specification)};
    std::string operation;
    words >> operation;
    Parameters parameters{{"dtype", "f32"}, {"layout", "last"}};
    for (std::string word; words >> word;)
        parameters[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    const DType dtype = parse_dtype(parameters.extract("dtype").mapped());
    const Layout layout = parse_layout(parameters.extract("layout").mapped());
    const TensorForm form = take_tensor_form(parameters);
    return make_case(registry().operation(operation), parameters, dtype, layout, {}, form);
}

std::filesystem::path source_folder() {
    return NNBENCH_SOURCE_DIR;
}

Scratch::Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "nnbench-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view text) const {
    write_file(path_ / name, text);
    return path_ / name;
}

std::string Scratch::read(const std::string& name) const {
    return read_file(path_ / name, max_index);
}

std::string nnbench_path() {
    return NNBENCH_PROGRAM;
}

Outcome run_nnbench(const Scratch& folder, std::vector<std::string> arguments,
                    const std::map<std::string, std::string>& environment) {
    arguments.insert(arguments.begin(), nnbench_path());
    reproc::options options;
    options.working_directory = folder.path().c_str();
    options.env.extra = environment;
    options.redirect.err.type = reproc::redirect::pipe;
    Outcome outcome;
    const auto [status, error] =
        reproc::run(arguments, options, reproc::sink::string(outcome.out), reproc::sink::string(outcome.err));
    if (error) throw std::system_error(error, "cannot run nnbench");
    outcome.status = status;
    return outcome;
}

}  // namespace nnbench::test
