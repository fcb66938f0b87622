#include "harness/suites/case_lists.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

#include <fmt/ranges.h>

#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/csv_cases.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

/// Empty for a file that is no part of a suite.
std::string suite_of(const EmbeddedFile& file) {
    if (!file.path.starts_with("cases/") || !file.path.ends_with(".csv")) return {};
    return std::filesystem::path(file.path).stem();
}

/// Three letters in a row that each have a zero byte beside them. A log may have other zero bytes.
bool has_utf16(std::string_view text) {
    for (auto at = text.find('\0'); at != text.npos && at + 5 < text.size(); at = text.find('\0', at + 1)) {
        const auto is_wide_letter = [&](std::size_t offset) {
            return text[at + offset] == '\0' &&
                   std::isalpha(static_cast<unsigned char>(text[at + offset + 1])) != 0;
        };
        if (is_wide_letter(0) && is_wide_letter(2) && is_wide_letter(4)) return true;
    }
    return false;
}

}  // namespace

std::vector<std::string> suite_names() {
    std::set<std::string> names;
    for (const EmbeddedFile& file : embedded_files()) names.insert(suite_of(file));
    names.erase("");
    return {names.begin(), names.end()};
}

CaseList read_suite(std::string_view name, const Registry& registry) {
    const std::vector<std::string> names = suite_names();
    const std::vector<std::string_view> choices(names.begin(), names.end());
    const std::string_view suite = choices[choose("suite", name, choices)];
    CaseList list;
    for (const EmbeddedFile& file : embedded_files()) {
        if (suite_of(file) != suite) continue;
        std::vector<CaseRequest> requests = read_csv_cases(file.path, file.bytes, registry).value();
        for (CaseRequest& request : requests) {
            // The operations of one row are of one family, so a build has all of them or none.
            const std::string& operations = request.cells["op"];
            const std::string operation = operations.substr(0, operations.find('|'));
            if (std::ranges::contains(registry.operations, operation, &Operation::name)) {
                list.requests.push_back(std::move(request));
            } else {
                ++list.skipped[fmt::format("this build has no {}", operation)];
            }
        }
    }
    for (const auto& operation : registry.operations) {
        for (Parameters& cells : operation->suite_rows(suite)) {
            cells["op"] = operation->name();
            list.requests.push_back(
                {std::move(cells), fmt::format("--suite {}, row {}", suite, list.requests.size() + 1)});
        }
    }
    return list;
}

CaseFile read_case_file(const std::filesystem::path& path, const Registry& registry,
                        const ModelOptions& model) {
    if (const std::string suffix = lowercase(path.extension().string());
        suffix == ".onnx" || suffix == ".onnxtxt")
        return {registry.read_model(path, model), true};
    const std::string bytes = read_file(path, max_case_file_bytes);
    std::string_view text = bytes;
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const auto refuse_encoding = [&] {
        throw RequestError(fmt::format("{} is not UTF-8 text; save it as \"CSV UTF-8\"", path.string()));
    };
    // A part that a Windows shell appended would be passed over as other text.
    if (has_utf16(text)) refuse_encoding();

    if (auto requests = read_csv_cases(path.string(), text, registry)) {
        if (requests->empty()) throw RequestError(fmt::format("{} has a header and no cases", path.string()));
        return {{.requests = std::move(*requests)}};
    }
    std::vector<std::string_view> formats{"CSV whose header has the column 'op'"};
    for (const CaseFormat& format : registry.case_formats) {
        if (format.recognises(text)) return {format.read(path, text), true};
        formats.push_back(format.name);
    }
    if (trim(text).empty()) throw RequestError(fmt::format("{} is empty", path.string()));
    if (text.contains('\0')) refuse_encoding();
    throw RequestError(fmt::format("{} is not a list of cases; the formats are: {}", path.string(),
                                   fmt::join(formats, "; ")));
}

CaseRequest parse_specification(const std::string& text) {
    CaseRequest request{.origin = fmt::format("--case '{}'", text)};
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        if (request.cells.empty() && !word.contains('=')) word = fmt::format("op={}", word);
        const auto equals = word.find('=');
        if (equals == std::string::npos || equals == 0)
            throw RequestError(fmt::format("{}: expected KEY=VALUE, not '{}'", request.origin, word));
        const std::string key = lowercase(word.substr(0, equals));
        if (!request.cells.emplace(key, word.substr(equals + 1)).second)
            throw RequestError(fmt::format("{}: '{}' is given twice", request.origin, key));
    }
    if (!request.cells.contains("op")) {
        throw RequestError(fmt::format(
            "{}: the operation is missing; put a whole case in quotes: 'OP KEY=VALUE ...'", request.origin));
    }
    return request;
}

}  // namespace nnbench
