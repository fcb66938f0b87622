#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/parameters.hpp"

namespace nnbench {

/// One line of a case list, before sweeps and defaults.
struct CaseRequest {
    /// "op", the operation's keys, and optionally "name", "dtype" and "layout". A value may be "a|b|c".
    Parameters cells;
    std::string origin;  ///< For messages: "shapes.csv:12".
};

struct CaseList {
    std::vector<CaseRequest> requests;
    /// How many problems nnbench cannot run, by reason.
    std::map<std::string, Index> skipped;
    /// A model's symbolic axes.
    std::vector<std::string> dimensions;
};

/// Another program's way to list problems, which `--cases` reads.
struct CaseFormat {
    std::string name;
    std::function<bool(std::string_view text)> recognises;
    /// Throws RequestError with the file and the line.
    std::function<CaseList(const std::filesystem::path& path, std::string_view text)> read;
};

struct ModelOptions {
    std::map<std::string, Index> dimensions;  ///< The sizes of symbolic axes.
    bool is_training = false;                 ///< Also the layers' gradients.
    bool keeps_dtype = true;
};

/// The layers of an ONNX model. Throws RequestError with the file.
using ModelReader = std::function<CaseList(const std::filesystem::path& path, const ModelOptions&)>;

/// The most cases that one command may ask for, and the largest file of them.
inline constexpr Index max_cases = 100'000;
inline constexpr Index max_case_file_bytes = Index{256} << 20;

}  // namespace nnbench
