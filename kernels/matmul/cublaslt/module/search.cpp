// Times the algorithms that cuBLASLt suggests. It is column-major, so it computes cᵀ = bᵀ·aᵀ.

#include "kernels/matmul/cublaslt/search.hpp"

#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <cublasLt.h>
#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "kernels/common/fastest_plan.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench::matmul {
namespace {

constexpr int candidates = 8;
/// What NVIDIA recommends for Hopper.
constexpr std::uint64_t most_workspace_bytes = 32 << 20;

class Refusal : public DeviceError {
public:
    using DeviceError::DeviceError;
};

void check(cublasStatus_t status, std::string_view action) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw Refusal(fmt::format("cuBLASLt cannot {}: {}", action, cublasLtGetStatusString(status)));
}

template <typename Object>
std::shared_ptr<Object> create(auto make, cublasStatus_t (*destroy)(Object*), auto... arguments) {
    Object* object = nullptr;
    check(make(&object, arguments...), "create a descriptor");
    return {object, destroy};
}

void set(auto setter, const auto& object, auto attribute, const auto& value) {
    check(setter(object.get(), attribute, static_cast<const void*>(&value), sizeof value),
          "set an attribute");
}

cudaDataType data_type(DType dtype) {
    switch (dtype) {
        case DType::f16:
            return CUDA_R_16F;
        case DType::bf16:
            return CUDA_R_16BF;
        case DType::f32:
            return CUDA_R_32F;
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            break;
    }
    std::unreachable();
}

cublasLtEpilogue_t epilogue_of(const Shape& shape) {
    if (shape.activation == Activation::relu)
        return shape.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    if (shape.activation == Activation::gelu_tanh)
        return shape.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    return shape.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

using MatrixLayout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

MatrixLayout layout_of(const TensorSpec& tensor) {
    const Index rows = tensor.shape[2];
    const Index columns = tensor.shape[1];
    MatrixLayout layout = create(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
                                 data_type(tensor.dtype), rows, columns, rows);
    set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
        static_cast<std::int32_t>(tensor.shape[0]));
    set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        rows * columns);
    return layout;
}

/// Copies share the library's objects.
class Product {
public:
    Product(const Case& problem, Precision precision)
        : shape_(Shape::of(problem)),
          precision_(precision),
          handle_(create(cublasLtCreate, cublasLtDestroy)),
          operation_(create(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
                            precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                            CUDA_R_32F)),
          a_(layout_of(problem.tensor("a"))),
          b_(layout_of(problem.tensor("b"))),
          c_(layout_of(problem.tensor("c"))) {
        const auto describe = [&](auto attribute, auto value) {
            set(cublasLtMatmulDescSetAttribute, operation_, attribute, value);
        };
        describe(CUBLASLT_MATMUL_DESC_TRANSA, shape_.b().is_k_major ? CUBLAS_OP_T : CUBLAS_OP_N);
        describe(CUBLASLT_MATMUL_DESC_TRANSB, shape_.a().is_k_major ? CUBLAS_OP_N : CUBLAS_OP_T);
        describe(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(shape_));
    }

    [[nodiscard]] std::vector<cublasLtMatmulHeuristicResult_t> suggestions() const {
        const auto preference = create(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
        set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
            most_workspace_bytes);
        // The other schemes add the splits in the output's dtype.
        set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
            std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        std::vector<cublasLtMatmulHeuristicResult_t> found(candidates);
        int count = 0;
        check(cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation_.get(), b_.get(), a_.get(), c_.get(),
                                             c_.get(), preference.get(), candidates, found.data(), &count),
              "suggest an algorithm");
        found.resize(count);
        return found;
    }

    [[nodiscard]] Plan plan_with(const cublasLtMatmulHeuristicResult_t& choice, int rank) const {
        const std::size_t version = cublasLtGetVersion();
        Plan plan{
            .workspace_bytes = round_up(static_cast<Index>(choice.workspaceSize), 256),
            .promise = {.accumulate = precision_},
            .note = fmt::format("{}.{}, suggestion {}", version / 10000, version / 100 % 100, rank + 1)};
        // Any buffer stands in for one that is absent.
        plan.steps.emplace_back(
            LibraryCall{.buffers = {{"a"},
                                    {"b"},
                                    {"c"},
                                    {shape_.bias ? "bias" : "c"},
                                    {plan.workspace_bytes > 0 ? workspace_name : "c"}},
                        .enqueue = [*this, choice](std::span<void* const> addresses, void* stream) {
                            enqueue(choice, addresses, stream);
                        }});
        return plan;
    }

private:
    void enqueue(const cublasLtMatmulHeuristicResult_t& choice, std::span<void* const> addresses,
                 void* stream) const {
        const float one = 1;
        const float zero = 0;
        if (shape_.bias)
            set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, addresses[3]);
        check(cublasLtMatmul(handle_.get(), operation_.get(), &one, addresses[1], b_.get(), addresses[0],
                             a_.get(), &zero, addresses[2], c_.get(), addresses[2], c_.get(), &choice.algo,
                             choice.workspaceSize > 0 ? addresses[4] : nullptr, choice.workspaceSize,
                             static_cast<cudaStream_t>(stream)),
              "run this product");
    }

    Shape shape_;
    Precision precision_;
    std::shared_ptr<cublasLtContext> handle_;
    std::shared_ptr<cublasLtMatmulDescOpaque_t> operation_;
    MatrixLayout a_;
    MatrixLayout b_;
    MatrixLayout c_;
};

Planned search(const Case& problem, Precision precision, Backend& backend) {
    const Shape shape = Shape::of(problem);
    if (std::max({shape.batch, shape.m, shape.n, shape.k}) > std::numeric_limits<std::int32_t>::max())
        return unsupported("cuBLASLt takes sizes of 32 bits");
    FastestPlan fastest(problem, backend);
    std::string reason = "cuBLASLt has no algorithm that keeps this case's precision";
    const auto attempt = [&](const auto& work) {
        try {
            work();
        } catch (const Refusal& refusal) {
            reason = refusal.what();
        }
    };
    attempt([&] {
        const Product product(problem, precision);
        for (int rank = 0; const auto& choice : product.suggestions())
            attempt([&] { fastest.offer(product.plan_with(choice, rank++)); });
    });
    if (!fastest.best()) return unsupported(reason);
    return *fastest.best();
}

}  // namespace
}  // namespace nnbench::matmul

void nnbench_cublaslt_search(const nnbench::Case& problem, nnbench::Precision precision,
                             nnbench::Backend& backend, nnbench::Planned& planned) {
    planned = nnbench::matmul::search(problem, precision, backend);
}
