#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace nnbench {

/// Renders a file of reports/templates, with its values escaped.
std::string render_template(std::string_view name, const nlohmann::json& values);

/// One page that needs no network: the markup, the data that its scripts draw from, and those files of
/// reports/templates.
std::string offline_page(const std::string& title, const std::string& body, const nlohmann::json& data,
                         std::initializer_list<std::string_view> styles_and_scripts);

}  // namespace nnbench
