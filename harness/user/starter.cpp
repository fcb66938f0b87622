#include "harness/user/starter.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/shell.hpp"
#include "harness/user/manifest_file.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage = "usage: nnbench new OP NAME, which writes NAME.slang and NAME.toml";

std::string starter_file(std::string_view operation, std::string_view suffix) {
    const std::string ending = fmt::format("/starter/{}{}", operation, suffix);
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.path.ends_with(ending)) return std::string(file.bytes);
    }
    throw RequestError(fmt::format("{} has no starter kernel", operation));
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

}  // namespace

int run_new_command(const std::vector<std::string>& arguments, const Registry& registry) {
    if (std::ranges::contains(arguments, "--help") || std::ranges::contains(arguments, "-h")) {
        fmt::println("{}", usage);
        return 0;
    }
    if (arguments.size() != 2) throw RequestError(std::string(usage));
    const std::string_view operation = registry.operation(arguments[0]).name();
    const std::string name = fs::path(arguments[1]).filename();
    check_plain(name);

    const std::string source_path = arguments[1] + ".slang";
    const std::string manifest_path = arguments[1] + ".toml";
    for (const std::string& path : {source_path, manifest_path}) {
        std::error_code ignored;
        if (fs::exists(fs::symlink_status(path, ignored)))
            throw RequestError(
                fmt::format("{} already exists, and is left as it is; choose another name", path));
    }
    std::string manifest = starter_file(operation, ".toml");
    replace_string(manifest, "name", "starter", name);
    replace_string(manifest, "source", fmt::format("{}.slang", operation), name + ".slang");
    write_file(source_path, starter_file(operation, ".slang"));
    write_file(manifest_path, manifest);

    fmt::println("Wrote {} and {}. Check the kernel with:\n", source_path, manifest_path);
    fmt::println("  nnbench --kernel {} --suite edge --verify-only --filter '*/user.{}*'",
                 shell_command({&manifest_path, 1}), name);
    return 0;
}

}  // namespace nnbench
