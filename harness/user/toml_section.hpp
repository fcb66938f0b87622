#pragma once

#include <algorithm>
#include <array>
#include <span>

#include <fmt/ranges.h>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "harness/core/error.hpp"
#include "harness/user/manifest_file.hpp"

// What the readers of a manifest's tables share.
namespace nnbench {

inline std::string place_of(const toml::source_region& region) {
    return fmt::format("{}:{}", *region.path, region.begin.line);
}

/// Strings, numbers and booleans all become text, since any of them may stand for an expression.
inline Setting setting_of(const toml::node& node, std::string_view key) {
    const std::string origin = fmt::format("{}: {}", place_of(node.source()), key);
    if (const auto* text = node.as_string()) return {text->get(), origin};
    if (const auto* whole = node.as_integer()) return {fmt::to_string(whole->get()), origin};
    if (const auto* real = node.as_floating_point()) return {fmt::format("{:#}", real->get()), origin};
    if (const auto* truth = node.as_boolean()) return {truth->get() ? "1" : "0", origin};
    refuse(origin, "expected a string or a number");
}

template <typename Parser>
decltype(auto) parsed(const Setting& setting, const Parser& parse) {
    return with_origin(setting.origin, [&]() -> decltype(auto) { return parse(setting.text); });
}

/// The top of the file, or one of its tables.
class Section {
public:
    Section(const toml::table& table, std::string origin) : table_(table), origin_(std::move(origin)) {}

    Section(const toml::table& table, std::string origin, const std::vector<std::string_view>& keys)
        : Section(table, std::move(origin)) {
        for (const auto& [key, node] : table) {
            if (std::ranges::contains(keys, key.str())) continue;
            refuse(place_of(key.source()),
                   fmt::format("unknown key '{}'; the keys here are {}", key.str(), fmt::join(keys, ", ")));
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
        if (!node->is_array())
            refuse(place_of(node->source()), fmt::format("{}: expected a list in square brackets", key));
        for (const toml::node& item : *node->as_array()) settings.push_back(setting_of(item, key));
        return settings;
    }

    /// Null if the key is absent. `form` shows how to write it.
    [[nodiscard]] const toml::table* table(std::string_view key, std::string_view form) const {
        const toml::node* node = table_.get(key);
        if (node != nullptr && !node->is_table())
            refuse(place_of(node->source()), fmt::format("{}: write {}", key, form));
        return node == nullptr ? nullptr : node->as_table();
    }

private:
    const toml::table& table_;
    std::string origin_;
};

inline constexpr auto source_keys =
    std::to_array<std::string_view>({"source", "include", "defines", "flags", "buffer", "launch", "call"});

/// Fills in the launches and the small buffers.
void read_source_keys(const toml::table& table, const std::filesystem::path& path, ManifestFile& manifest);

}  // namespace nnbench
