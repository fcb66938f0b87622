#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// The names that `--suite` takes, sorted.
std::vector<std::string> suite_names();

/// Every embedded cases/**/NAME.csv, and the operations' own rows. Rows of an operation that the registry
/// lacks are counted as skipped.
CaseList read_suite(std::string_view name, const Registry& registry);

struct CaseFile : CaseList {
    bool is_foreign = false;  ///< Written for another program, and so perhaps for a larger machine.
};

/// A CSV file, an ONNX model, or a file in one of the registry's formats.
CaseFile read_case_file(const std::filesystem::path& path, const Registry& registry,
                        const ModelOptions& model = {});

/// What `--case` takes: "OP KEY=VALUE ...".
CaseRequest parse_specification(const std::string& text);

}  // namespace nnbench
