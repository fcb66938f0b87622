#include <functional>

#include "harness/backends/hip/loader.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/registry.hpp"
#include "kernels/matmul/cublaslt/search.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench {
namespace {

Planned search(const Case& problem, Precision precision, Backend& backend) {
    const auto entry = load_module_entry(library_folder() / "nnbench-cublaslt.so", "nnbench_cublaslt_search");
    if (!entry) return unsupported(entry.error());
    Planned planned;
    reinterpret_cast<decltype(&nnbench_cublaslt_search)>(*entry)(problem, precision, backend, planned);
    return planned;
}

Planned plan(Precision precision, const Case& problem, const DeviceInfo& device) {
    using enum matmul::Activation;
    if (!device.architecture.starts_with("sm_")) return unsupported("needs an NVIDIA GPU");
    const matmul::Activation activation = matmul::Shape::of(problem).activation;
    if (activation == swish || activation == gelu)
        return unsupported("cuBLASLt has no epilogue for this activation");
    if (activation == gelu_tanh && problem.dtype == DType::f32)
        return unsupported("cuBLASLt's gelu is less accurate than f32");
    return Plan{.promise = {.accumulate = precision}, .search = std::bind_front(search, problem, precision)};
}

}  // namespace

void register_kernels_matmul_cublaslt(Registry& registry) {
    const auto add = [&](const char* name, Precision precision, std::vector<DType> dtypes) {
        registry.add({.name = name,
                      .operations = {"matmul"},
                      .api = Api::hip,
                      .plan = std::bind_front(plan, precision),
                      .is_peer = true,
                      .dtypes = std::move(dtypes)});
    };
    add("cublaslt", Precision::f32, every_dtype());
    add("cublaslt-tf32", Precision::tf32, {DType::f32});
}

}  // namespace nnbench
