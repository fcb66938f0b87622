#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// How often a kernel may round each part of a norm to the intermediates.
struct NormRoundings {
    int mean = 0;
    int deviation = 0;
    int variance = 0;
    int rstd = 0;
    bool stores_squares = false;
};

struct Normalisation {
    enum class Result { normalised, variance, rstd };

    Axes axes;
    double epsilon = 0;
    bool is_centred = false;
    NormRoundings roundings;
    /// The statistics leave the axes with a size of 1.
    Result result = Result::normalised;
};

Operand normalise(Lowering& lowering, const Operand& x, const Normalisation& norm);

/// All but that of the channels.
Axes batch_axes(const Operand& x);
/// A BatchNormalization node's output, with the statistics of its own batch.
Operand normalise_batch(Lowering& lowering, const NormRoundings& roundings);

}  // namespace nnbench::graph
