#include "harness/user/starter.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/io/arguments.hpp"
#include "harness/io/overwrite.hpp"
#include "harness/io/shell.hpp"
#include "harness/user/manifest_file.hpp"
#include "harness/user/own_operations.hpp"
#include "harness/user/starter_translation.hpp"
#include "harness/user/triton_starter.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

struct StarterLanguage {
    std::string_view name;
    std::string_view suffix;
    Starter (*translate)(const Starter& slang);  ///< Null for one that has starters of its own.
};

constexpr auto starter_languages = std::to_array<StarterLanguage>({
    {"slang", ".slang", [](const Starter& slang) { return slang; }},
    {"glsl", ".comp", starter_in_glsl},
    {"hip", ".hip", starter_in_hip},
    {"cuda", ".cu", starter_in_cuda},
    {"triton", ".py", nullptr},
});

const StarterLanguage& language_named(std::string_view name) {
    std::array<std::string_view, starter_languages.size()> names;
    std::ranges::transform(starter_languages, names.begin(), &StarterLanguage::name);
    return starter_languages[choose("language", name, names)];
}

std::string starter_file(std::string_view operation, std::string_view suffix) {
    const std::string ending = fmt::format("/starter/{}{}", operation, suffix);
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.path.ends_with(ending)) return std::string(file.bytes);
    }
    throw RequestError(fmt::format("{} has no starter kernel", operation));
}

Starter slang_starter(const Operation& operation) {
    if (auto own = operation.starter(StarterSource::slang)) return *std::move(own);
    return {starter_file(operation.name(), ".slang"), starter_file(operation.name(), ".toml")};
}

void replace_string(std::string& manifest, std::string_view key, std::string_view old,
                    std::string_view value) {
    const std::string line = fmt::format("{} = \"{}\"", key, old);
    manifest.replace(manifest.find(line), line.size(), fmt::format("{} = \"{}\"", key, value));
}

/// These need no quoting in TOML, in a shell or in a glob.
void check_plain(const std::string& name) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::string_view("-_.").contains(static_cast<char>(letter));
    };
    if (name.find_first_of("-.") == 0 || !std::ranges::all_of(name, is_plain))
        throw RequestError(
            fmt::format("the name {:?} must be letters and digits, with '-', '_' or '.' inside", name));
    check_kernel_name(name);
}

void refuse_if_taken(const fs::path& path) {
    if (is_taken(path))
        throw RequestError(fmt::format(
            "{} already exists, and is left as it is; choose another name or folder", path.string()));
}

void print_how_to_check(std::string_view written, std::span<const fs::path> graphs,
                        const std::string& kernel_file, std::string_view name) {
    std::vector<std::string> words;
    for (const fs::path& graph : graphs) words.insert(words.end(), {"--op", graph});
    words.insert(words.end(), {"--kernel", kernel_file});
    fmt::println("Wrote {}. Check the kernel with:\n", written);
    fmt::println("  nnbench {} --suite edge --verify-only --filter '*/user.{}*'", shell_command(words), name);
}

}  // namespace

int run_example_command(const std::vector<std::string>& arguments, const Registry& /*registry*/) {
    std::multimap<std::string, const EmbeddedFile*> files;
    std::vector<std::string> names;
    for (const EmbeddedFile& file : embedded_files()) {
        if (!file.path.starts_with("examples/manifests/")) continue;
        files.emplace(fs::path(file.path).stem(), &file);
        if (file.path.ends_with(".toml")) names.push_back(fs::path(file.path).stem());
    }
    std::string name;
    CLI::App app("Writes an example's source and manifest to this folder.", "nnbench example");
    app.add_option("NAME", name)->required()->check(CLI::IsMember(names));
    if (!parse_arguments(app, arguments)) return 0;
    const auto [first, last] = files.equal_range(name);
    for (auto file = first; file != last; ++file) refuse_if_taken(fs::path(file->second->path).filename());
    for (auto file = first; file != last; ++file) {
        const fs::path path = fs::path(file->second->path).filename();
        write_file(path, file->second->bytes);
        fmt::println("Wrote {}", path.string());
    }
    return 0;
}

int run_new_command(const std::vector<std::string>& arguments, const Registry& builtin) {
    std::vector<fs::path> graphs;
    std::string operation_name;
    std::string stem;
    std::string language_name = "slang";
    CLI::App app("Writes a kernel that passes, and its manifest NAME.toml.", "nnbench new");
    app.add_option("OP", operation_name, "The operation")->required();
    app.add_option("NAME", stem, "The kernel's name, which may start with a folder")->required();
    app.add_option("--language", language_name,
                   "slang (the default), glsl, hip, cuda, or triton, which needs no manifest");
    app.add_option("--op", graphs, "The ONNX graph of an operation of your own")->allow_extra_args(false);
    if (!parse_arguments(app, arguments)) return 0;
    Registry registry = builtin;
    add_user_operations(registry, graphs);
    const Operation& operation = registry.operation(operation_name);
    const StarterLanguage& language = language_named(language_name);
    const std::string name = fs::path(stem).filename();
    check_plain(name);

    const std::string source_path = fmt::format("{}{}", stem, language.suffix);
    const std::string manifest_path = stem + ".toml";
    refuse_if_taken(source_path);
    if (language.translate == nullptr) {
        write_file(source_path, triton_starter(operation, name));
        print_how_to_check(source_path, graphs, source_path, name);
        return 0;
    }
    refuse_if_taken(manifest_path);
    auto [source, manifest] = language.translate(slang_starter(operation));
    replace_string(manifest, "name", "starter", name);
    replace_string(manifest, "source", fmt::format("{}.slang", operation.name()),
                   fmt::format("{}{}", name, language.suffix));
    write_file(source_path, source);
    write_file(manifest_path, manifest);

    print_how_to_check(fmt::format("{} and {}", source_path, manifest_path), graphs, manifest_path, name);
    return 0;
}

}  // namespace nnbench
