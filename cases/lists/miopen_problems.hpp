#pragma once

#include <optional>
#include <string_view>

#include "cases/lists/miopen_flags.hpp"

namespace nnbench {

/// One of MIOpenDriver's commands that nnbench has an operation for.
struct MiopenDriver {
    /// A command's name is this, and then that of a data type.
    std::string_view name;
    /// Throws RequestError with the cause. MIOpen logs some commands with other flags than they take.
    void (*read)(const MiopenFlags& flags, bool is_logged, const Mention& mention, CaseListBuilder& list);
    /// The last flag that MIOpen always logs with it.
    std::string_view last_logged_flag;
    /// Those that describe a problem, and those that only say how to run it.
    std::string_view long_flags;
    std::string_view short_flags;
};

/// Nothing for another command, also if its name starts as one of these does.
std::optional<MiopenDriver> find_miopen_driver(std::string_view command);

void read_miopen_convolution(const MiopenFlags& flags, bool is_logged, const Mention& mention,
                             CaseListBuilder& list);

}  // namespace nnbench
