#pragma once

#include "harness/core/plan.hpp"
#include "harness/user/compilers/compilers.hpp"
#include "harness/user/compilers/source_words.hpp"

namespace nnbench {

/// A user's source as NVRTC and hipRTC take it: with the headers that it includes from beside itself or from
/// its include folders.
class RunTimeSource {
public:
    explicit RunTimeSource(const SourceFile& source);

    [[nodiscard]] Program program(const Variant& variant) const;

private:
    Program program_;
    SourceWords words_;  ///< Of the headers too.
    bool declares_t_ = false;
};

/// A .cu file gets the compiler that its author ships with, where there is one. A .hip file does if it needs
/// it.
bool takes_toolkit(const SourceFile& source, const DeviceInfo& device);

}  // namespace nnbench
