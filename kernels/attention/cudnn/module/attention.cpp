// cuDNN picks its flash kernels by matching a pattern, so the operations, their order and their types are
// those that its frontend library emits.
#include <array>
#include <bit>
#include <limits>

#include "kernels/common/cudnn/module/search.hpp"
#include "references/attention/shape.hpp"

namespace nnbench::cudnn {
namespace {

using Lengths = std::vector<std::int64_t>;

/// A tensor of the graph. Its axes are the sequence, the head, the row and the column.
struct Node {
    Descriptor descriptor;
    Lengths sizes;
};

class AttentionBuilder {
public:
    explicit AttentionBuilder(const Case& problem) : shape_(problem), type_(data_type(problem.dtype)) {}

    Graph build(const Handle& handle) {
        const Index heads = shape_.heads;
        const Index dim = shape_.dim;
        const Index key_stride = shape_.kv_heads * dim;
        const Lengths of_queries{shape_.batch, heads, shape_.queries, dim};
        const Lengths query_strides{shape_.queries * heads * dim, dim, heads * dim, 1};
        const Lengths of_rows{shape_.batch, heads, shape_.queries, 1};
        const Lengths of_scores{shape_.batch, heads, shape_.queries, shape_.keys};
        const Node q = buffer("q", type_, of_queries, query_strides);
        const Node k = buffer("k", type_, {shape_.batch, shape_.kv_heads, dim, shape_.keys},
                              {shape_.keys * key_stride, dim, 1, key_stride});
        const Node v = buffer("v", type_, {shape_.batch, shape_.kv_heads, shape_.keys, dim},
                              {shape_.keys * key_stride, dim, key_stride, 1});
        const Node o = buffer("o", type_, of_queries, query_strides);
        const Node lse = buffer("lse", CUDNN_DATA_FLOAT, of_rows, dense_strides(of_rows));

        const Node products = multiply(q, k, temporary(of_scores));
        const Node scores =
            masked(apply(CUDNN_POINTWISE_MUL, {products, scalar(static_cast<float>(shape_.scale))}));
        const Node maximum = reduce(CUDNN_REDUCE_TENSOR_MAX, scores, temporary(of_rows));
        const Node weights = apply(CUDNN_POINTWISE_EXP, {apply(CUDNN_POINTWISE_SUB, {scores, maximum})});
        const Node total = reduce(CUDNN_REDUCE_TENSOR_ADD, weights, temporary(of_rows));
        pointwise(CUDNN_POINTWISE_ADD, {maximum, apply(CUDNN_POINTWISE_LOG, {total})}, lse);
        multiply(pointwise(CUDNN_POINTWISE_DIV, {weights, total}, temporary(of_scores, type_)), v, o);
        Graph graph(handle, tensors_, operations_);
        graph.scalars = scalars_;
        // In cuDNN 9.19, engine 1 now and then gives other last bits in lse, as seen with one query.
        graph.missing_notes = {{1, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}};
        return graph;
    }

private:
    static Lengths dense_strides(const Lengths& sizes) {
        return {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
    }

    Node buffer(const char* name, cudnnDataType_t type, const Lengths& sizes, const Lengths& strides) {
        tensors_.emplace_back(name);
        return {make_tensor(std::ssize(tensors_) - 1, Storage::device, type, sizes, strides), sizes};
    }

    /// After the last buffer.
    template <typename Value>
    Node scalar(Value value) {
        const Lengths ones(4, 1);
        scalars_.push_back(std::bit_cast<std::uint32_t>(value));
        return {make_tensor(std::ssize(tensors_) + std::ssize(scalars_) - 1, Storage::host,
                            std::is_same_v<Value, float> ? CUDNN_DATA_FLOAT : CUDNN_DATA_INT32, ones, ones),
                ones};
    }

    Node temporary(const Lengths& sizes, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
        return {make_tensor(next_temporary_++, Storage::none, type, sizes, dense_strides(sizes)), sizes};
    }

    Node multiply(const Node& left, const Node& right, const Node& result) {
        const Descriptor settings =
            Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                .finalize("a matrix product");
        operations_.push_back(Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                                  .refer(CUDNN_ATTR_OPERATION_MATMUL_ADESC, {left.descriptor})
                                  .refer(CUDNN_ATTR_OPERATION_MATMUL_BDESC, {right.descriptor})
                                  .refer(CUDNN_ATTR_OPERATION_MATMUL_CDESC, {result.descriptor})
                                  .refer(CUDNN_ATTR_OPERATION_MATMUL_DESC, {settings})
                                  .finalize("a matrix product"));
        return result;
    }

    Node reduce(cudnnReduceTensorOp_t kind, const Node& values, const Node& result) {
        const Descriptor settings =
            Descriptor(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, kind)
                .finalize("a reduction");
        operations_.push_back(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                                  .refer(CUDNN_ATTR_OPERATION_REDUCTION_DESC, {settings})
                                  .refer(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, {values.descriptor})
                                  .refer(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, {result.descriptor})
                                  .finalize("a reduction"));
        return result;
    }

    /// `axis` is the one whose index CUDNN_POINTWISE_GEN_INDEX gives.
    Node pointwise(cudnnPointwiseMode_t mode, const std::vector<Node>& operands, const Node& result,
                   cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT, std::int64_t axis = 0) {
        Descriptor settings(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
        settings.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, arithmetic);
        if (mode == CUDNN_POINTWISE_GEN_INDEX)
            settings.set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis);
        Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
        operation
            .refer(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {settings.finalize("a pointwise operation")})
            .refer(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {result.descriptor});
        constexpr std::array names{CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                   CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
        for (std::size_t at = 0; at < operands.size(); ++at)
            operation.refer(names.at(at), {operands[at].descriptor});
        operations_.push_back(operation.finalize("a pointwise operation"));
        return result;
    }

    /// In f32, to a temporary of the first operand's sizes.
    Node apply(cudnnPointwiseMode_t mode, const std::vector<Node>& operands) {
        return pointwise(mode, operands, temporary(operands.front().sizes));
    }

    Node masked(const Node& scores) {
        if (shape_.admitted(0) == shape_.keys) return scores;
        const auto integers = [&] { return temporary(scores.sizes, CUDNN_DATA_INT32); };
        Node last = pointwise(CUDNN_POINTWISE_GEN_INDEX, {scores}, integers(), CUDNN_DATA_FLOAT, 2);
        const Node key = pointwise(CUDNN_POINTWISE_GEN_INDEX, {scores}, integers(), CUDNN_DATA_FLOAT, 3);
        if (shape_.diagonal() != 0) {
            last = pointwise(CUDNN_POINTWISE_ADD, {last, scalar(static_cast<std::int32_t>(shape_.keys))},
                             integers(), CUDNN_DATA_INT32);
            last = pointwise(CUDNN_POINTWISE_SUB, {last, scalar(static_cast<std::int32_t>(shape_.queries))},
                             integers(), CUDNN_DATA_INT32);
        }
        const Node is_admitted = pointwise(CUDNN_POINTWISE_CMP_GE, {last, key},
                                           temporary(scores.sizes, CUDNN_DATA_BOOLEAN), CUDNN_DATA_BOOLEAN);
        return apply(CUDNN_POINTWISE_BINARY_SELECT,
                     {scores, scalar(-std::numeric_limits<float>::infinity()), is_admitted});
    }

    attention::Shape shape_;
    cudnnDataType_t type_;
    std::vector<std::string> tensors_;
    std::vector<std::uint32_t> scalars_;
    std::vector<Descriptor> operations_;
    std::int64_t next_temporary_ = 100;
};

}  // namespace

/// An `Entry`.
extern "C" [[gnu::visibility("default")]] void nnbench_cudnn_attention(const Case& problem,
                                                                       Precision precision, Backend& backend,
                                                                       Planned& planned) {
    // Each is compiled, which takes up to a second.
    constexpr int candidates = 3;
    Search search(problem, precision, backend);
    search.try_engines([&](const Handle& handle) { return AttentionBuilder(problem).build(handle); },
                       search.is_tiny() ? 1 : candidates);
    planned = search.best();
}

}  // namespace nnbench::cudnn
