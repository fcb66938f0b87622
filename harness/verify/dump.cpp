#include "harness/verify/dump.hpp"

#include <algorithm>
#include <limits>

#include "harness/core/files.hpp"
#include "harness/io/npy.hpp"
#include "harness/suites/case_json.hpp"

namespace nnbench {
namespace {

constexpr const char* output_suffix = ".out.npy";

/// The elements that a sampled reference leaves out are NaN.
void write_reference(const std::filesystem::path& path, const TensorSpec& spec, const Expected& expected) {
    if (std::ssize(expected.values) == spec.elements()) {
        write_npy(path, spec.shape, expected.values);
        return;
    }
    std::vector<double> whole(spec.elements(), std::numeric_limits<double>::quiet_NaN());
    auto next = expected.values.begin();
    for (const IndexRange& range : expected.ranges) {
        std::copy_n(next, range.size(), whole.begin() + range.begin);
        next += range.size();
    }
    write_npy(path, spec.shape, whole);
}

}  // namespace

void dump_trial(const std::filesystem::path& folder, const Result& result, const Expectation& expectation) {
    const auto own = folder / result.id();
    write_file(own / "case.json", case_json({&expectation.problem(), {result.kernel}}));
    for (const auto& [name, tensor] : expectation.inputs()) write_npy(own / (name + ".npy"), tensor);
    for (const Expected& expected : expectation.outputs()) {
        std::filesystem::remove(own / (expected.tensor + output_suffix));
        write_reference(own / (expected.tensor + ".ref.npy"), expectation.problem().tensor(expected.tensor),
                        expected);
    }
}

void dump_outputs(const std::filesystem::path& folder, const Result& result, const Snapshots& outputs) {
    for (const auto& [name, actual] : outputs)
        write_npy(folder / result.id() / (name + output_suffix), actual.to_tensor());
}

Tensors read_inputs(const std::filesystem::path& folder, const Case& problem) {
    Tensors inputs;
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_read()) inputs.emplace(spec.name, read_npy(folder / (spec.name + ".npy"), spec));
    }
    return inputs;
}

}  // namespace nnbench
