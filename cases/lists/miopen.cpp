#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "cases/lists/formats.hpp"
#include "cases/lists/miopen_commands.hpp"
#include "cases/lists/miopen_problems.hpp"
#include "harness/core/error.hpp"

namespace nnbench {
namespace {

using Words = std::span<const std::string>;

/// Whether the last of the flags that MIOpen logs for every such command is there, with its value.
bool has_logged_end(Words words, std::string_view last_flag = "-t") {
    return words.end() - std::ranges::find(words, last_flag) >= 2;
}

/// A killed program leaves its log's last line unfinished, and the flags that are lost would take their
/// defaults. People leave out flags and the last newline too, so a line counts as cut only among lines that
/// MIOpen wrote.
bool is_cut_short(const MiopenCommand& command, const MiopenCommand& before) {
    const std::string_view name = command.words.front();
    if (const auto driver = find_miopen_driver(name); driver && driver->name != "conv")
        return command.is_logged && !has_logged_end(command.words, driver->last_logged_flag) &&
               command.ends_file;
    if (!(name.starts_with("conv") || std::string_view("conv").starts_with(name)) ||
        has_logged_end(command.words))
        return false;
    const auto had = [&](const char* flag) { return std::ranges::contains(before.words, flag); };
    const bool follows_whole_line =
        std::ranges::all_of(std::array{"-p", "-q", "-u", "-v", "-l", "-j", "-m", "-g", "-F", "-t"}, had);
    if (command.is_logged) return command.ends_file || (before.is_logged && has_logged_end(before.words));
    return command.ends_file && follows_whole_line && !std::ranges::contains(command.words, "-F");
}

std::optional<DType> miopen_dtype(std::string_view suffix) {
    if (suffix.empty() || suffix == "fp32") return DType::f32;
    if (suffix == "fp16") return DType::f16;
    if (suffix == "bfp16") return DType::bf16;
    return std::nullopt;
}

void read_command(const MiopenCommand& command, const std::string& origin, CaseListBuilder& list) {
    const std::string_view name = command.words.front();
    if (name.starts_with('$')) return list.skip("a command that is in a shell variable");
    const auto driver = find_miopen_driver(name);
    if (!driver) return list.skip(fmt::format("{} is not an operation of nnbench", name));
    const auto dtype = miopen_dtype(name.substr(driver->name.size()));
    if (!dtype) return list.skip(fmt::format("data type {}", name.substr(driver->name.size())));

    const MiopenFlags flags(Words(command.words).subspan(1));
    driver->read(flags, command.is_logged, {*dtype, origin}, list);
    for (const std::string_view flag : flags.unknown(driver->long_flags, driver->short_flags))
        list.skip(fmt::format("the unknown flag {} of a problem that is kept", flag));
}

CaseList read_log(const std::filesystem::path& path, std::string_view text) {
    CaseListBuilder list;
    MiopenCommands commands(text);
    MiopenCommand before;
    while (auto command = commands.next()) {
        if (is_cut_short(*command, before) && !command->is_too_long) {
            list.skip(fmt::format("line {} is cut short", command->line));
            continue;
        }
        const std::string origin = fmt::format("{}:{}", path.string(), command->line);
        try {
            if (command->is_too_long)
                throw RequestError(
                    fmt::format("the command passes the limit of {} bytes", MiopenCommands::max_bytes));
            read_command(*command, origin, list);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", origin, error.what()));
        }
        if (command->words.front().starts_with("conv")) before = *std::move(command);
    }
    return list.take();
}

bool has_command(std::string_view text) {
    // Looking for a few words is many times quicker than splitting a large file of another kind.
    return std::ranges::any_of(std::array{"MIOpenDriver", "conv", "norm", "softmax", "gemm"},
                               [&](const char* word) { return text.contains(word); }) &&
           MiopenCommands(text).next().has_value();
}

}  // namespace

CaseFormat miopen_format() {
    return {.name = "MIOpenDriver command lines", .recognises = has_command, .read = read_log};
}

}  // namespace nnbench
