#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

struct MiopenCommand {
    std::vector<std::string> words;  ///< After the program's name, without a shell's quotes. Never empty.
    Index line = 0;
    bool is_logged = false;    ///< MIOpen itself wrote it.
    bool ends_file = false;    ///< Not even a newline follows it.
    bool is_too_long = false;  ///< Past `MiopenCommands::max_bytes`, and `words` is only its start.
};

/// Finds the MIOpenDriver commands in a script, a log or prose. Only a command's own words are read as a
/// shell would, since the text around it may be anything.
class MiopenCommands {
public:
    static constexpr std::size_t max_bytes = 64 << 10;

    explicit MiopenCommands(std::string_view text) : rest_(text) {}

    std::optional<MiopenCommand> next();

private:
    bool skip_to_arguments();
    void skip_line();
    bool skip_continuation();
    std::optional<std::string> take_word();

    std::string_view rest_;
    Index line_ = 1;
    bool starts_line_ = true;
    bool follows_command_ = false;
    bool is_logged_ = false;
};

}  // namespace nnbench
