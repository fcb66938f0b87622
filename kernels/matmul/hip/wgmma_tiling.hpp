#pragma once

#include <vector>

#include "harness/core/kernel.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench::matmul {

/// The factor that the two workgroups of a cluster both use.
enum class Sharing { none, a, b };

struct WgmmaProblem {
    Shape shape;
    DType dtype = DType::f16;
};

/// One configuration of wgmma.hip, whose comments explain the words.
struct WgmmaTiling {
    Index consumers = 1;
    Index blocks = 1;
    Index columns = 0;
    Sharing sharing = Sharing::none;
    Index splits = 1;

    // These follow from the above and the problem.
    Index a_lines = 0;
    Index chunks = 1;
    Index store_bytes = 0;
    bool stores_by_copies = false;
    Index stages = 0;
    Index shared_bytes = 0;
    Index workgroups = 0;
    double cycles = 0;  ///< An estimate, only good for ranking.

    [[nodiscard]] Index rows() const { return consumers * blocks * 64; }
    [[nodiscard]] Index cluster() const { return sharing == Sharing::none ? 1 : 2; }
    [[nodiscard]] DType output_dtype(DType dtype) const { return splits > 1 ? DType::f32 : dtype; }
};

/// The configurations that fit the device, the likely fastest first. The orders are those after any packing.
std::vector<WgmmaTiling> wgmma_tilings(const WgmmaProblem& problem, const DeviceInfo& device);

/// The configuration of this rank, from 0. In f32 it takes `Precision::tf32`, and otherwise `Precision::f32`.
Planned plan_wgmma(Precision precision, int rank, const WgmmaProblem& problem, const DeviceInfo& device);

}  // namespace nnbench::matmul
