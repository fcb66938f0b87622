#include <limits>

#include "harness/core/names.hpp"
#include "harness/user/scalar.hpp"
#include "harness/user/toml_section.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_launches = 1024;
constexpr std::size_t max_buffer_values = 1024;

/// A launch's own source and defines replace those at the top. Its folders and flags follow theirs.
void read_build_keys(const Section& section, LaunchSettings& launch) {
    SourceFile& source = launch.source;
    if (const auto name = section.one("source")) {
        source.path = source.folder / name->text;
        source.kind = parsed({source.path, name->origin}, source_kind_of);
    }
    for (const auto& [folder, origin] : section.list("include")) {
        if (std::error_code ignored; folder.empty() || !fs::is_directory(source.folder / folder, ignored))
            refuse(origin, fmt::format("there is no folder {:?}", (source.folder / folder).string()));
        source.include.emplace_back(folder);
    }
    for (const Setting& flag : section.list("flags")) source.flags.push_back(flag.text);
    const toml::table* defines = section.table("defines", "{ NAME = VALUE }");
    if (defines == nullptr) return;
    for (const auto& [name, node] : *defines) {
        const Setting value = setting_of(node, "defines");
        if (!is_identifier(name.str()) || value.text.find_first_of("\r\n") != std::string::npos)
            refuse(value.origin,
                   fmt::format("{:?} must be a C identifier, with a value of one line", name.str()));
        launch.defines[std::string(name.str())] = value;
    }
}

ArgumentSetting classify_argument(const Setting& item) {
    using enum ArgumentSetting::Kind;
    const std::string_view text = trim(item.text);
    if (constexpr std::string_view mark = "struct:"; text.starts_with(mark))
        return {structure, {std::string(trim(text.substr(mark.size()))), item.origin}};
    if (text == "null") return {null, item};
    if (text == "stream") return {stream, item};
    return {has_type_mark(text) ? scalar : buffer, item};
}

std::vector<ArgumentSetting> read_arguments(const Section& section) {
    std::vector<ArgumentSetting> arguments;
    for (const Setting& item : section.list("buffers"))
        arguments.push_back({ArgumentSetting::Kind::buffer, item});
    for (const Setting& item : section.list("scalars"))
        arguments.push_back({ArgumentSetting::Kind::scalar, item});
    const std::vector<Setting> in_order = section.list("args");
    if (!in_order.empty() && !arguments.empty())
        refuse(in_order.front().origin, "it takes the place of buffers and scalars; give one or the other");
    for (const Setting& item : in_order) arguments.push_back(classify_argument(item));
    return arguments;
}

std::map<std::uint32_t, Setting> read_constants(const toml::table& table, const Section& section) {
    std::map<std::uint32_t, Setting> constants;
    const auto* by_id = table.get_as<toml::table>("constants");
    if (by_id == nullptr) {
        for (const Setting& item : section.list("constants")) constants.emplace(constants.size(), item);
        return constants;
    }
    for (const auto& [key, node] : *by_id) {
        const Setting item = setting_of(node, "constants");
        const Index id = parsed({std::string(key.str()), item.origin}, [](auto& text) {
            return parse_integer("a constant's id", text, 0, std::numeric_limits<std::int32_t>::max());
        });
        if (!constants.emplace(id, item).second) refuse(item.origin, fmt::format("{} is given twice", id));
    }
    return constants;
}

/// Refuses what its kind of source has no use for.
void check_keys_suit_source(const LaunchSettings& launch) {
    using enum SourceKind;
    const SourceKind kind = launch.source.kind;
    const bool is_vulkan = launch.source.api() == Api::vulkan;
    if (launch.is_call && kind != hip && kind != cuda && kind != shared_library)
        refuse(launch.origin, "[call] needs a .cu, .hip or .so source");
    if (!launch.is_call && kind == shared_library)
        refuse(launch.origin,
               "a shared library has host functions, so it needs [call] in place of [[launch]]");
    if (!is_vulkan && !launch.constants.empty())
        refuse(launch.constants.begin()->second.origin,
               "HIP has no specialization constants; use specialize or scalars");
    if ((kind == spirv || kind == glsl) && !launch.specialize.empty())
        refuse(launch.specialize.front().origin,
               "SPIR-V and GLSL have no generic entry points; use constants");
    if (is_vulkan && launch.shared_bytes)
        refuse(launch.shared_bytes->origin, "only HIP has dynamic shared memory");
    for (const auto& [argument, item] : launch.arguments) {
        if (argument == ArgumentSetting::Kind::stream && !launch.is_call)
            refuse(item.origin, "only the function of a [call] takes the stream");
        if (argument == ArgumentSetting::Kind::structure && (is_vulkan || kind == shared_library))
            refuse(item.origin, "a shader or a shared library takes no structure by value; pass the buffer");
    }
    for (const auto* axes : {&launch.grid, &launch.workgroup}) {
        if (axes->size() > 3) refuse(axes->back().origin, "there are at most three axes");
    }
}

/// `launch` has what the top of the file says.
LaunchSettings read_launch(const toml::table& table, LaunchSettings launch) {
    launch.origin = place_of(table.source());
    std::vector<std::string_view> keys{"entry",  "args",    "buffers", "scalars", "specialize",
                                       "source", "include", "defines", "flags"};
    if (!launch.is_call) keys.insert(keys.end(), {"grid", "workgroup", "constants", "shared_bytes"});
    const Section section(table, launch.origin, keys);
    read_build_keys(section, launch);
    if (launch.source.path.empty()) refuse(launch.origin, "the key 'source' is missing, here and at the top");
    section.require({launch.is_call ? "entry" : "grid"});
    if (!launch.is_call && launch.source.api() == Api::hip &&
        launch.source.kind != SourceKind::shared_library)
        section.require({"workgroup"});
    launch.entry = section.one("entry").value_or(Setting{"main"}).text;
    launch.arguments = read_arguments(section);
    launch.constants = read_constants(table, section);
    launch.specialize = section.list("specialize");
    launch.grid = section.list("grid");
    launch.workgroup = section.list("workgroup");
    launch.shared_bytes = section.one("shared_bytes");
    check_keys_suit_source(launch);
    return launch;
}

void read_small_buffers(const Section& top, ManifestFile& manifest) {
    constexpr std::string_view form = "[buffer.NAME], with a table for each buffer";
    const toml::table* tables = top.table("buffer", form);
    if (tables == nullptr) return;
    for (const auto& [name, node] : *tables) {
        const std::string origin = place_of(node.source());
        const Section section(*Section(*tables, origin).table(name.str(), form), origin, {"values"});
        section.require({"values"});
        if (!is_identifier(name.str()) || name == workspace_name || name == "null" || name == "stream")
            refuse(origin, "a buffer's name is a C identifier other than workspace, null and stream");
        const auto& values = manifest.small_buffers[std::string(name.str())] = section.list("values");
        if (values.size() > max_buffer_values)
            refuse(origin, fmt::format("it has more values than the limit of {}", max_buffer_values));
    }
}

/// Settings for a compiler that never runs would be lost without a word.
void check_something_is_compiled(const ManifestFile& manifest) {
    const auto is_compiled_already = [](const LaunchSettings& launch) {
        return launch.source.is_compiled_already();
    };
    if (!std::ranges::all_of(manifest.launches, is_compiled_already)) return;
    for (const LaunchSettings& launch : manifest.launches) {
        if (launch.defines.empty() && launch.source.flags.empty() && launch.source.include.empty()) continue;
        refuse(launch.origin, fmt::format("{} is compiled already, so it takes no include, defines or flags",
                                          launch.source.path.string()));
    }
}

}  // namespace

std::vector<Setting> LaunchSettings::arguments_of(ArgumentSetting::Kind kind) const {
    std::vector<Setting> items;
    for (const ArgumentSetting& argument : arguments) {
        if (argument.kind == kind) items.push_back(argument.item);
    }
    return items;
}

void read_source_keys(const toml::table& table, const fs::path& path, ManifestFile& manifest) {
    const Section top(table, path);
    LaunchSettings shared{.source = {.folder = path.parent_path()}, .is_call = table.contains("call")};
    read_build_keys(top, shared);
    read_small_buffers(top, manifest);
    if (shared.is_call) {
        if (table.contains("launch"))
            refuse(path.string(), "[call] takes the place of [[launch]]; give one or the other");
        manifest.launches.push_back(read_launch(*top.table("call", "[call], in single brackets"), shared));
    } else {
        top.require({"launch"});
        const toml::node& launches = table.at("launch");
        if (!launches.is_array_of_tables())
            refuse(place_of(launches.source()), "write [[launch]], in double brackets");
        if (launches.as_array()->size() > max_launches)
            refuse(place_of(launches.source()),
                   fmt::format("there are more launches than the limit of {}", max_launches));
        for (const toml::node& launch : *launches.as_array())
            manifest.launches.push_back(read_launch(*launch.as_table(), shared));
    }
    for (const LaunchSettings& launch : manifest.launches) {
        if (launch.source.api() != manifest.launches.front().source.api())
            refuse(launch.origin, "a kernel's launches are all Vulkan's or all HIP's");
    }
    check_something_is_compiled(manifest);
}

}  // namespace nnbench
