#include "harness/user/manifest_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/ranges.h>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/user/expression.hpp"
#include "references/algorithms.hpp"

namespace nnbench {
namespace {

constexpr Index max_manifest_bytes = Index{1} << 20;
/// Each part of a dotted key is a level that the TOML library recurses through.
constexpr Index max_manifest_dots = 5000;
constexpr std::size_t max_tune_names = 64;
constexpr std::size_t max_launches = 1024;

std::string place_of(const toml::source_region& region) {
    return fmt::format("{}:{}", *region.path, region.begin.line);
}

/// Strings, numbers and booleans all become text, since any of them may stand for an expression.
Setting setting_of(const toml::node& node, std::string_view key) {
    const std::string origin = fmt::format("{}: {}", place_of(node.source()), key);
    if (const auto* text = node.as_string()) return {text->get(), origin};
    if (const auto* whole = node.as_integer()) return {fmt::to_string(whole->get()), origin};
    if (const auto* real = node.as_floating_point()) return {fmt::format("{:#}", real->get()), origin};
    if (const auto* truth = node.as_boolean()) return {truth->get() ? "1" : "0", origin};
    refuse(origin, "expected a string or a number");
}

template <typename Parser>
decltype(auto) parsed(const Setting& setting, const Parser& parse) {
    try {
        return parse(setting.text);
    } catch (const RequestError& error) {
        refuse(setting.origin, error.what());
    }
}

/// The top of the file, or one [[launch]].
class Section {
public:
    Section(const toml::table& table, std::string origin, std::initializer_list<std::string_view> keys)
        : table_(table), origin_(std::move(origin)) {
        for (const auto& [key, node] : table) {
            if (std::ranges::contains(keys, key.str())) continue;
            refuse(place_of(key.source()), fmt::format("unknown key '{}'; the keys here are {}", key.str(),
                                                       fmt::join(std::span(keys), ", ")));
        }
    }

    void require(std::initializer_list<std::string_view> keys) const {
        for (const std::string_view key : keys) {
            const toml::node* node = table_.get(key);
            if (node == nullptr) refuse(origin_, fmt::format("the key '{}' is missing", key));
            if (node->is_array() && node->as_array()->empty())
                refuse(place_of(node->source()), fmt::format("{}: the list is empty", key));
        }
    }

    [[nodiscard]] std::optional<Setting> one(std::string_view key) const {
        const toml::node* node = table_.get(key);
        return node == nullptr ? std::nullopt : std::optional(setting_of(*node, key));
    }

    [[nodiscard]] std::vector<Setting> list(std::string_view key) const {
        std::vector<Setting> settings;
        const toml::node* node = table_.get(key);
        if (node == nullptr) return settings;
        if (!node->is_array()) refuse(setting_of(*node, key).origin, "expected a list in square brackets");
        for (const toml::node& item : *node->as_array()) settings.push_back(setting_of(item, key));
        return settings;
    }

private:
    const toml::table& table_;
    std::string origin_;
};

LaunchSettings read_launch(const toml::table& table, SourceKind kind) {
    const std::string origin = place_of(table.source());
    const Section section(
        table, origin,
        {"entry", "buffers", "scalars", "grid", "workgroup", "specialize", "constants", "shared_bytes"});
    section.require({"grid"});
    if (kind == SourceKind::hip) section.require({"workgroup"});
    LaunchSettings launch{.origin = origin,
                          .entry = section.one("entry").value_or(Setting{"main"}).text,
                          .buffers = section.list("buffers"),
                          .scalars = section.list("scalars"),
                          .constants = section.list("constants"),
                          .specialize = section.list("specialize"),
                          .grid = section.list("grid"),
                          .workgroup = section.list("workgroup"),
                          .shared_bytes = section.one("shared_bytes")};
    for (const auto* axes : {&launch.grid, &launch.workgroup}) {
        if (axes->size() > 3) refuse(axes->back().origin, "there are at most three axes");
    }
    if (kind == SourceKind::hip && !launch.constants.empty())
        refuse(launch.constants.front().origin,
               "HIP has no specialization constants; use specialize or scalars");
    if (kind == SourceKind::spirv && !launch.specialize.empty())
        refuse(launch.specialize.front().origin, "SPIR-V has no generic entry points; use constants");
    if (kind != SourceKind::hip && launch.shared_bytes)
        refuse(launch.shared_bytes->origin, "only HIP has dynamic shared memory");
    return launch;
}

std::vector<TuneValue> read_tune_values(std::string_view key, const toml::node& node) {
    const Setting name{std::string(key), fmt::format("{}: {}", place_of(node.source()), key)};
    if (!is_identifier(key) || key == "T") refuse(name.origin, "a tune name is a C identifier other than T");
    if (!node.is_array() || node.as_array()->empty()) refuse(name.origin, "expected a list of values");
    if (node.as_array()->size() > max_tunings)
        refuse(name.origin, fmt::format("[tune] has more combinations than the limit of {}", max_tunings));
    std::vector<TuneValue> values;
    for (const toml::node& item : *node.as_array()) {
        const Setting value = setting_of(item, key);
        parsed(value, check_kernel_name);
        if (std::ranges::contains(values, value.text, &TuneValue::text))
            refuse(value.origin, fmt::format("{} is listed twice", value.text));
        const auto number =
            item.is_boolean() ? std::optional<double>(value.text == "1") : item.value<double>();
        values.push_back({name, value.text, number});
    }
    return values;
}

std::vector<Tuning> read_tunings(const toml::node* tune) {
    std::vector<Tuning> tunings(1);
    if (tune == nullptr) return tunings;
    if (!tune->is_table()) refuse(place_of(tune->source()), "tune is a table: write [tune]");
    if (tune->as_table()->size() > max_tune_names)
        refuse(place_of(tune->source()),
               fmt::format("[tune] has more names than the limit of {}", max_tune_names));
    for (const auto& [key, node] : *tune->as_table()) {
        const std::vector<TuneValue> values = read_tune_values(key.str(), node);
        if (tunings.size() * values.size() > max_tunings) {
            refuse(place_of(tune->source()),
                   fmt::format("[tune] has more combinations than the limit of {}", max_tunings));
        }
        std::vector<Tuning> longer;
        for (const Tuning& tuning : tunings) {
            for (const TuneValue& value : values) longer.emplace_back(tuning).push_back(value);
        }
        tunings = std::move(longer);
    }
    return tunings;
}

bool read_flag(const Setting& value) {
    if (value.text != "0" && value.text != "1") refuse(value.origin, "expected true or false, unquoted");
    return value.text == "1";
}

TensorSettings read_tensors(const toml::node* tables, const Operation& operation) {
    TensorSettings tensors;
    if (tables == nullptr) return tensors;
    constexpr const char* form = "write [tensor.NAME], with a table for each tensor";
    if (!tables->is_table()) refuse(place_of(tables->source()), form);
    for (const auto& [key, node] : *tables->as_table()) {
        const Setting name{std::string(key.str()), place_of(node.source())};
        if (!node.is_table()) refuse(name.origin, form);
        const Section section(*node.as_table(), name.origin, {"dtype", "order"});
        if (node.as_table()->empty()) refuse(name.origin, "the table needs a dtype or an order");
        if (const auto dtype = section.one("dtype"))
            parsed(*dtype, [&](auto& text) { tensors.set_dtype(operation, name.text, parse_dtype(text)); });
        if (!node.as_table()->contains("order")) continue;
        std::vector<int> order;
        for (const Setting& axis : section.list("order"))
            order.push_back(parsed(axis, [](auto& text) { return parse_integer("an axis", text, 0, 63); }));
        parsed(name, [&](auto& tensor) { tensors.set_order(operation, tensor, order); });
    }
    return tensors;
}

Promise read_promise(const Section& section) {
    Promise promise;
    if (const auto value = section.one("accumulate")) promise.accumulate = parsed(*value, parse_precision);
    if (const auto value = section.one("factors")) promise.factors = parsed(*value, parse_precision);
    if (const auto value = section.one("intermediates"))
        promise.intermediates = parsed(*value, parse_precision);
    if (const auto value = section.one("algorithm")) promise.algorithm = parsed(*value, algorithms::parse);
    if (const auto value = section.one("deterministic")) promise.deterministic = read_flag(*value);
    return promise;
}

SourceKind source_kind_of(const std::filesystem::path& source) {
    constexpr std::array<std::string_view, 3> suffixes{".slang", ".spv", ".hip"};
    const auto kind = static_cast<SourceKind>(choose("suffix", source.extension().string(), suffixes));
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(source, ignored))
        throw RequestError(fmt::format("there is no file {}", source.string()));
    return kind;
}

toml::table parse_toml(const std::filesystem::path& path) {
    const std::string text = read_file(path, max_manifest_bytes);
    if (std::ranges::count(text, '.') > max_manifest_dots) {
        refuse(path.string(),
               fmt::format("it has more dots than the limit of {}, which bounds how deep dotted keys nest",
                           max_manifest_dots));
    }
    try {
        return toml::parse(text, path.string());
    } catch (const toml::parse_error& error) {
        refuse(fmt::format("{}:{}", path.string(), error.source().begin.line),
               fmt::format("the manifest is not valid TOML: {}", error.description()));
    }
}

}  // namespace

void refuse(std::string_view origin, std::string_view cause) {
    throw RequestError(fmt::format("{}: {}", origin, cause));
}

void check_kernel_name(std::string_view name) {
    const auto is_unfit = [](unsigned char letter) { return std::iscntrl(letter) != 0 || letter == '/'; };
    if (name.empty() || name.size() > 64 || std::ranges::any_of(name, is_unfit)) {
        throw RequestError(fmt::format(
            "{:?} cannot be part of a kernel's name: use 1 to 64 bytes, without '/' or control characters",
            name));
    }
}

ManifestFile read_manifest_file(const std::filesystem::path& path, const Registry& registry) {
    const toml::table table = parse_toml(path);
    const Section top(
        table, path.string(),
        {"name", "op", "source", "dtypes", "layouts", "accumulate", "factors", "intermediates", "algorithm",
         "deterministic", "when", "workspace", "tune", "launch", "tensor", "views"});
    top.require({"name", "op", "source", "dtypes", "launch"});
    parsed(*top.one("name"), check_kernel_name);

    ManifestFile manifest{
        .name = top.one("name")->text,
        .operation =
            parsed(*top.one("op"), [&](auto& name) { return std::string(registry.operation(name).name()); }),
        .source = path.parent_path() / top.one("source")->text,
        .promise = read_promise(top),
        .when = top.one("when"),
        .workspace = top.one("workspace"),
        .tunings = read_tunings(table.get("tune"))};
    manifest.source_kind = parsed({manifest.source, top.one("source")->origin}, source_kind_of);
    manifest.tensors = read_tensors(table.get("tensor"), registry.operation(manifest.operation));
    if (const auto views = top.one("views")) manifest.tensors.takes_views = read_flag(*views);
    for (const Setting& dtype : top.list("dtypes")) manifest.dtypes.push_back(parsed(dtype, parse_dtype));
    for (const Setting& layout : top.list("layouts"))
        manifest.layouts.push_back(parsed(layout, parse_layout));

    const toml::node& launches = table.at("launch");
    if (!launches.is_array_of_tables())
        refuse(place_of(launches.source()), "write [[launch]], in double brackets");
    if (launches.as_array()->size() > max_launches)
        refuse(place_of(launches.source()),
               fmt::format("there are more launches than the limit of {}", max_launches));
    for (const toml::node& launch : *launches.as_array())
        manifest.launches.push_back(read_launch(*launch.as_table(), manifest.source_kind));
    return manifest;
}

}  // namespace nnbench
