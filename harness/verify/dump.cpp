#include "harness/verify/dump.hpp"

#include <algorithm>
#include <limits>

#include "harness/core/files.hpp"
#include "harness/io/npy.hpp"
#include "harness/suites/case_json.hpp"

namespace nnbench {
namespace {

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

void write_dump(const std::filesystem::path& folder, const Result& result, const Expectation& expectation,
                const Snapshots& outputs) {
    const auto own = folder / result.id();
    write_file(own / "case.json", case_json({&expectation.problem(), {result.kernel}}));
    for (const auto& [name, tensor] : expectation.inputs()) write_npy(own / (name + ".npy"), tensor);
    for (const Expected& expected : expectation.outputs()) {
        const Snapshot& actual = outputs.at(expected.tensor);
        write_npy(own / (expected.tensor + ".out.npy"), actual.to_tensor());
        write_reference(own / (expected.tensor + ".ref.npy"), actual.spec(), expected);
    }
}

Tensors read_inputs(const std::filesystem::path& folder, const Case& problem) {
    Tensors inputs;
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_read()) inputs.emplace(spec.name, read_npy(folder / (spec.name + ".npy"), spec));
    }
    return inputs;
}

}  // namespace nnbench
