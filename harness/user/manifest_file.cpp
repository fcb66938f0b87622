#include "harness/user/manifest_file.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/user/expression.hpp"
#include "harness/user/toml_section.hpp"
#include "references/algorithms.hpp"

namespace nnbench {
namespace {

constexpr Index max_manifest_bytes = Index{1} << 20;
/// Each part of a dotted key is a level that the TOML library recurses through.
constexpr Index max_manifest_dots = 5000;
constexpr std::size_t max_tune_names = 64;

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
            parsed(*dtype,
                   [&](auto& text) { tensors.set_dtype(operation, name.text, parse_tensor_dtype(text)); });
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

toml::table parse_toml(std::string_view text, const std::string& origin) {
    if (std::ranges::count(text, '.') > max_manifest_dots) {
        refuse(origin,
               fmt::format("it has more dots than the limit of {}, which bounds how deep dotted keys nest",
                           max_manifest_dots));
    }
    try {
        return toml::parse(text, origin);
    } catch (const toml::parse_error& error) {
        refuse(fmt::format("{}:{}", origin, error.source().begin.line),
               fmt::format("the manifest is not valid TOML: {}", error.description()));
    }
}

/// All that does not depend on a source. `further_keys` are those that do.
void collect_words(const toml::node& node, std::vector<std::string>& words) {
    if (const auto* table = node.as_table()) {
        for (const auto& [key, value] : *table) collect_words(value, words);
    } else if (const auto* array = node.as_array()) {
        for (const toml::node& item : *array) collect_words(item, words);
    } else if (const auto* text = node.as_string()) {
        words.emplace_back();
        for (const char letter : text->get()) {
            if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
                words.back() += letter;
            } else if (!words.back().empty()) {
                words.emplace_back();
            }
        }
    }
}

ManifestFile read_common_keys(const toml::table& table, const std::string& origin, const Registry& registry,
                              std::span<const std::string_view> further_keys) {
    std::vector<std::string_view> keys{"name",          "op",      "dtypes",        "layouts",
                                       "accumulate",    "factors", "intermediates", "algorithm",
                                       "deterministic", "when",    "workspace",     "omits",
                                       "views",         "tensor",  "tune"};
    keys.insert(keys.end(), further_keys.begin(), further_keys.end());
    const Section top(table, origin, keys);
    top.require({"name", "op", "dtypes"});
    parsed(*top.one("name"), check_kernel_name);

    ManifestFile manifest{
        .name = top.one("name")->text,
        .operation =
            parsed(*top.one("op"), [&](auto& name) { return std::string(registry.operation(name).name()); }),
        .promise = read_promise(top),
        .when = top.one("when"),
        .workspace = top.one("workspace"),
        .tunings = read_tunings(table.get("tune"))};
    manifest.tensors = read_tensors(table.get("tensor"), registry.operation(manifest.operation));
    if (const auto views = top.one("views")) manifest.tensors.takes_views = read_flag(*views);
    for (const Setting& name : top.list("omits")) {
        if (!std::ranges::contains(manifest.omits, name.text)) manifest.omits.push_back(name.text);
    }
    for (const Setting& dtype : top.list("dtypes")) manifest.dtypes.push_back(parsed(dtype, parse_dtype));
    for (const Setting& layout : top.list("layouts"))
        manifest.layouts.push_back(parsed(layout, parse_layout));
    for (const auto& [key, value] : table) {
        if (key != "name" && key != "source") collect_words(value, manifest.words);
    }
    return manifest;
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
    const toml::table table = parse_toml(read_file(path, max_manifest_bytes), path);
    ManifestFile manifest = read_common_keys(table, path, registry, source_keys);
    read_source_keys(table, path, manifest);
    return manifest;
}

ManifestFile read_manifest_without_source(std::string_view text, const std::string& origin,
                                          const Registry& registry) {
    return read_common_keys(parse_toml(text, origin), origin, registry, {});
}

}  // namespace nnbench
