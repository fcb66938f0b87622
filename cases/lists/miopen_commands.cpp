#include "cases/lists/miopen_commands.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "cases/lists/miopen_problems.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

constexpr std::string_view log_prefix = "MIOpen(";
constexpr std::string_view quotes = "\"'`";

bool is_line_end(char letter) {
    return letter == '\n' || letter == '\r';
}

/// 0 if the text does not start with one. Text that is pasted from a web page brings no-break spaces.
std::size_t blank_length(std::string_view text) {
    if (text.starts_with("\u00a0")) return 2;
    return text.starts_with(' ') || text.starts_with('\t') || text.starts_with('\v') || text.starts_with('\f')
               ? 1
               : 0;
}

std::string_view without_blanks(std::string_view text) {
    while (const std::size_t length = blank_length(text)) text.remove_prefix(length);
    return text;
}

std::string_view first_word(std::string_view text) {
    std::size_t length = 0;
    while (length < text.size() && !is_line_end(text[length]) && blank_length(text.substr(length)) == 0)
        ++length;
    return text.substr(0, length);
}

bool names_program(std::string_view word) {
    while (!word.empty() && (quotes.contains(word.back()) || word.back() == '\\')) word.remove_suffix(1);
    return word.ends_with("MIOpenDriver") || word.ends_with("MIOpenDriver.exe");
}

/// 0 if it starts with none. A word processor turns the hyphen into a dash or a minus sign.
std::size_t dash_length(std::string_view word) {
    for (const std::string_view dash : {"-", "\u2010", "\u2011", "\u2013", "\u2014", "\u2212"})
        if (word.starts_with(dash)) return dash.size();
    return 0;
}

bool is_flag(std::string_view word) {
    return dash_length(word) > 0 && word.size() > dash_length(word);
}

/// With a wrong dash, a blank after it, or none. That is an error, and no prose.
bool starts_with_mistyped_flag(std::span<const std::string> words) {
    if (!words.empty() && is_flag(words[0])) return true;
    if (!words.empty() && dash_length(words[0]) > 0) words = words.subspan(1);
    return words.size() >= 2 && words[0].size() == 1 &&
           words[1].find_first_not_of("0123456789") == std::string::npos;
}

/// "conv -n", or the same of another operation or data type.
bool starts_problem(std::string_view text) {
    const std::string_view name = first_word(text);
    if (!find_miopen_driver(name)) return false;
    return is_flag(first_word(without_blanks(text.substr(name.size()))));
}

/// Also a colour code, the \n in a string, and the next line of a log that several processes write.
bool ends_command(std::string_view text) {
    return text.empty() || is_line_end(text.front()) ||
           std::string_view("|&;<>)\x1b").contains(text.front()) || text.starts_with("\\n") ||
           text.starts_with("\\\"") || text.starts_with(log_prefix);
}

/// Other text may mention the program.
bool is_command(const MiopenCommand& command) {
    const auto& words = command.words;
    if (words.empty()) return false;
    if (command.is_logged || words[0].starts_with('$')) return true;
    if (find_miopen_driver(words[0]) && starts_with_mistyped_flag(std::span(words).subspan(1))) return true;
    return words.size() == 1 ? words[0].starts_with("conv") || find_miopen_driver(words[0]).has_value()
                             : words[1].starts_with('-') || words[1].starts_with('$');
}

}  // namespace

std::optional<MiopenCommand> MiopenCommands::next() {
    while (skip_to_arguments()) {
        MiopenCommand command{.line = line_, .is_logged = is_logged_};
        const std::size_t start = rest_.size();
        while (auto word = take_word()) {
            // The 2 of 2>&1, where a flag is due.
            if (rest_.starts_with('>') && word->size() == 1 && command.words.size() % 2 == 1) break;
            command.words.push_back(*std::move(word));
            command.is_too_long = start - rest_.size() > max_bytes;
            if (command.is_too_long) break;
            // Prose, in which a real command may follow.
            if (names_program(command.words.back())) command.words.clear();
        }
        command.ends_file = rest_.empty();
        follows_command_ = true;
        is_logged_ = false;
        if (is_command(command)) return command;
    }
    return std::nullopt;
}

bool MiopenCommands::skip_to_arguments() {
    bool follows_variable = false;
    for (rest_ = without_blanks(rest_); !rest_.empty(); rest_ = without_blanks(rest_)) {
        if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
        const std::string_view word = first_word(rest_);
        // A backslash does not continue a comment.
        if (word.empty() || (word.starts_with('#') && (starts_line_ || follows_command_))) {
            if (!rest_.empty() && (!word.empty() || is_line_end(rest_.front()))) skip_line();
            follows_variable = false;
            continue;
        }
        // Scripts keep the program's path in a variable, and some lists have only the arguments.
        if ((std::exchange(starts_line_, false) || follows_variable) && starts_problem(rest_)) return true;
        if (names_program(word)) {
            rest_.remove_prefix(word.size() - (word.ends_with('\\') ? 1 : 0));
            return true;
        }
        rest_.remove_prefix(word.size());
        is_logged_ |= word.contains("[LogCmd");
        follows_variable = word.contains('$');
    }
    return false;
}

void MiopenCommands::skip_line() {
    take_line(rest_);
    ++line_;
    starts_line_ = true;
    follows_command_ = is_logged_ = false;
}

/// A line's last mark joins the next line to it: a backslash, or Windows's caret or backtick as a word.
bool MiopenCommands::skip_continuation() {
    if (rest_.empty() || !std::string_view("\\^`").contains(rest_.front())) return false;
    std::string_view after = without_blanks(rest_.substr(1));
    if (!after.empty() && !is_line_end(after.front())) return false;
    take_line(after);
    rest_ = after;
    ++line_;
    return true;
}

std::optional<std::string> MiopenCommands::take_word() {
    // A quote that touches the word before closes one around the whole command.
    if (!rest_.empty() && quotes.contains(rest_.front())) return std::nullopt;
    do {
        rest_ = without_blanks(rest_);
    } while (skip_continuation());
    if (ends_command(rest_) || rest_.starts_with('#')) return std::nullopt;

    if (quotes.contains(rest_.front())) {
        const std::size_t close = rest_.find_first_of(std::string{rest_.front(), '\n', '\r'}, 1);
        if (close == std::string_view::npos || is_line_end(rest_[close]) || rest_[1] == ',')
            return std::nullopt;
        std::string word(rest_.substr(1, std::min(close - 1, max_bytes)));
        rest_.remove_prefix(close + 1);
        return word;
    }
    std::string word;
    while (word.size() <= max_bytes && !ends_command(rest_) && blank_length(rest_) == 0 &&
           !quotes.contains(rest_.front())) {
        if (rest_.starts_with('\\')) {
            if (skip_continuation()) continue;
            rest_.remove_prefix(1);
        }
        word += rest_.front();
        rest_.remove_prefix(1);
    }
    return word;
}

}  // namespace nnbench
