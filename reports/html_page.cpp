#include "reports/html_page.hpp"

#include <fmt/format.h>
#include <inja/inja.hpp>

#include "harness/core/embedded.hpp"

namespace nnbench {
namespace {

std::string_view template_file(std::string_view name) {
    return embedded_file(fmt::format("reports/templates/{}", name));
}

}  // namespace

std::string render_template(std::string_view name, const nlohmann::json& values) {
    inja::Environment templates;
    templates.set_html_autoescape(true);
    return templates.render(template_file(name), values);
}

std::string offline_page(const std::string& title, const std::string& body, const nlohmann::json& data,
                         std::initializer_list<std::string_view> styles_and_scripts) {
    std::string style;
    std::string script;
    for (const std::string_view name : styles_and_scripts)
        (name.ends_with(".css") ? style : script) += template_file(name);
    std::string text;
    // Inside a script element only "<" can start markup.
    for (const char letter : data.dump()) {
        if (letter == '<') {
            text += "\\u003c";
        } else {
            text += letter;
        }
    }
    // The frame takes parts that are already markup.
    return inja::Environment().render(template_file("frame.html"), {{"title", inja::htmlescape(title)},
                                                                    {"style", style},
                                                                    {"body", body},
                                                                    {"data", text},
                                                                    {"script", script}});
}

}  // namespace nnbench
