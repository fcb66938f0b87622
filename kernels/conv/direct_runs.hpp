#pragma once

#include "references/conv/shape.hpp"

namespace nnbench::conv {

/// How the direct kernels deal filters to threads: each thread takes a run of one group's.
struct DirectRuns {
    /// The most in one run.
    Index filters;
    /// So many neighbouring threads take the same pixels, for neighbouring runs. It divides a workgroup.
    Index abreast = 1;
    /// Of all groups, with the idle ones that round it up to a multiple of `abreast`.
    Index count;

    DirectRuns(const ConvShape& shape, Index run_filters)
        : filters(run_filters), count(shape.groups * ceil_div(shape.filters_per_group(), filters)) {
        // A load costs a cycle for each cache line that a wave touches. With channels last, pixels of 32
        // channels or more hardly share lines, and 16 runs of one filter fill a sector.
        if (shape.layout == Layout::last && count >= 4 && (filters == 1 || shape.c >= 32))
            abreast = filters == 1 && count >= 16 ? 16 : 4;
        count = round_up(count, abreast);
    }
};

}  // namespace nnbench::conv
