#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "harness/core/case_request.hpp"
#include "references/conv/direction.hpp"
#include "references/conv/shape.hpp"

namespace nnbench {

/// What a list says of a problem, whatever its operation.
struct Mention {
    DType dtype = DType::f32;
    std::string origin;
    std::string name;
};

/// Which of gamma and beta a norm has.
enum class ListedAffine { none, scale, both };

struct ListedNorm {
    std::string_view operation;  ///< layernorm, rmsnorm or groupnorm.
    bool is_backward = false;
    ListedAffine affine = ListedAffine::none;
    std::string eps;
};

struct ListedMatmul {
    Index batch = 1;
    Index m = 1;
    Index n = 1;
    Index k = 1;
    bool is_a_row_major = true;
    bool is_b_row_major = true;
    bool bias = false;
    std::string_view activation = "identity";
};

/// Collects the problems in another program's list. Logs repeat a problem without end, so only its first
/// mention is kept. Each `add` throws RequestError past `max_cases`. A layout of `none` stands for both.
class CaseListBuilder {
public:
    /// `shape.bias` is that of the layer, which its dgrad does not have.
    void add_convolution(ConvShape shape, int rank, ConvDirection pass, const Mention& mention);
    /// `shape` is that of the convolution from the layer's output to its input.
    void add_transposed_convolution(ConvShape shape, int rank, ConvDirection pass, const Mention& mention);
    /// Each over the axes of `sizes` from `first_column` on.
    void add_row_norm(const ListedNorm& norm, std::span<const Index> sizes, std::size_t first_column,
                      const Mention& mention);
    void add_softmax(bool is_log, std::span<const Index> sizes, std::size_t first_column,
                     const Mention& mention);
    /// `sizes` are the samples, the channels and up to three more.
    void add_group_norm(const ListedNorm& norm, std::span<const Index> sizes, Index groups, Layout layout,
                        const Mention& mention);
    void add_matmul(const ListedMatmul& product, const Mention& mention);
    void skip(const std::string& reason);

    [[nodiscard]] CaseList take() { return std::move(list_); }

private:
    void add(std::string operation, Parameters cells, Layout layout, const Mention& mention);
    void add_shape(const ConvShape& shape, int rank, ConvDirection direction, const Mention& mention);
    void add_rows(std::string operation, Parameters cells, std::span<const Index> sizes,
                  std::size_t first_column, const Mention& mention);

    CaseList list_;
    std::set<Parameters> seen_;
};

/// The reasons that both formats share.
namespace skip_reason {
inline constexpr const char* too_large = "too large for any device";
inline constexpr const char* mixed_layouts = "mixed layouts";
inline constexpr const char* softmax_backward = "the backward pass of softmax";
inline constexpr const char* strided_axis = "a reduction along an axis that is not contiguous";
}  // namespace skip_reason

/// Whether a tensor of these sizes passes what any case may ask for.
bool is_past_limits(std::span<const Index> sizes);

/// The sizes in "2x3x4". `key` is for the message.
std::vector<Index> parse_sizes(std::string_view key, std::string_view text, Index minimum = 1);

/// Whether `list`, whose words are one space apart, has the word.
bool is_among(std::string_view word, std::string_view list);

}  // namespace nnbench
