#pragma once

#include <set>
#include <string>
#include <string_view>

#include "harness/core/case_request.hpp"
#include "references/conv/shape.hpp"

namespace nnbench {

/// Collects the convolutions in another program's list of problems.
class ConvListBuilder {
public:
    /// `shape.layout` is `none` for both layouts. Logs repeat a problem without end, so only its first
    /// mention is kept. Throws RequestError past `max_cases`.
    void add(const ConvShape& shape, int rank, DType dtype, std::string name, std::string origin);
    void skip(const std::string& reason);

    [[nodiscard]] CaseList take() { return std::move(list_); }

private:
    CaseList list_;
    std::set<Parameters> seen_;
};

/// The reasons that both formats share.
namespace skip_reason {
inline constexpr const char* backward = "backward pass";
inline constexpr const char* transposed = "transposed convolution";
inline constexpr const char* mixed_layouts = "mixed layouts";
}  // namespace skip_reason

/// Whether `list`, whose words are one space apart, has the word.
bool is_among(std::string_view word, std::string_view list);

}  // namespace nnbench
