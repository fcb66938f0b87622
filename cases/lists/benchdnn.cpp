#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/lists/benchdnn_descriptor.hpp"
#include "cases/lists/benchdnn_problems.hpp"
#include "cases/lists/formats.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

// Files that each include the next one twice grow exponentially without a cycle.
constexpr Index max_includes = 10'000;
constexpr Index max_include_depth = 64;
/// Skipped and repeated problems count too.
constexpr Index max_problems = 10 * max_cases;
constexpr std::size_t max_token_bytes = 64 << 10;

struct Token {
    std::string text;
    Index line = 0;
};

/// Splits a batch file. A backslash at the end of a token, or after it, joins the next one to it.
class Tokens {
public:
    explicit Tokens(std::string_view text) : rest_(text) {
        if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
    }

    /// The text is empty at the end. It is cut soon after `max_token_bytes`.
    Token next() {
        Token token{.text = take(), .line = line_};
        while (token.text.size() <= max_token_bytes && (token.text.ends_with('\\') || peek() == "\\")) {
            if (token.text.ends_with('\\')) token.text.pop_back();
            token.text += take();
        }
        return token;
    }

private:
    /// The next word outside a comment.
    std::string_view peek() {
        constexpr std::string_view spaces = " \t\v\f";
        while (!words_.empty() || !rest_.empty()) {
            words_.remove_prefix(std::min(words_.find_first_not_of(spaces), words_.size()));
            if (!words_.empty() && !words_.starts_with('#')) {
                const std::string_view start = words_.substr(0, max_token_bytes + 1);
                return start.substr(0, start.find_first_of(spaces));
            }
            words_ = take_line(rest_);
            ++line_;
        }
        return {};
    }

    std::string take() {
        const std::string_view word = peek();
        words_.remove_prefix(word.size());
        return std::string(word);
    }

    std::string_view rest_;
    std::string_view words_;  ///< What is left of the line.
    Index line_ = 0;
};

bool is_program(std::string_view word) {
    return word.ends_with("benchdnn") || word.ends_with("benchdnn.exe");
}

class BatchReader {
public:
    void read(const fs::path& path, std::string_view text) {
        open_files_.push_back(path);
        Tokens tokens(text);
        for (Token token = tokens.next(); !token.text.empty(); token = tokens.next()) {
            const std::string origin = fmt::format("{}:{}", path.string(), token.line);
            try {
                read_token(token.text, origin);
            } catch (const RequestError& error) {
                throw RequestError(fmt::format("{}: {}", origin, error.what()));
            }
        }
        open_files_.pop_back();
    }

    CaseList take() { return list_.take(); }

private:
    void read_token(std::string_view word, const std::string& origin) {
        if (word.size() > max_token_bytes)
            throw RequestError(fmt::format("a word passes the limit of {} bytes", max_token_bytes));
        if (constexpr std::string_view batch = "--batch="; word.starts_with(batch)) {
            include(word.substr(batch.size()));
        } else if (word.starts_with('-')) {
            options_.apply(word);
        } else if (!is_program(word)) {
            add_problems(word, origin);
        }
    }

    /// Looks beside the files that are being read, the innermost first, and then in the working folder.
    [[nodiscard]] fs::path locate(const fs::path& name) const {
        std::error_code ignored;
        for (const fs::path& file : std::views::reverse(open_files_)) {
            if (fs::exists(file.parent_path() / name, ignored)) return file.parent_path() / name;
        }
        return name;
    }

    void include(const fs::path& name) {
        const fs::path path = locate(name).lexically_normal();
        std::error_code ignored;
        if (!fs::is_regular_file(path, ignored))
            throw RequestError(fmt::format("cannot find the batch file '{}'", name.string()));
        if (std::ranges::any_of(open_files_,
                                [&](const fs::path& open) { return fs::equivalent(open, path, ignored); }))
            throw RequestError(fmt::format("an include cycle: {} is already being read", path.string()));
        if (++includes_ > max_includes || std::ssize(open_files_) > max_include_depth) {
            throw RequestError(fmt::format("the includes pass the limit of {} in all, or {} deep",
                                           max_includes, max_include_depth));
        }
        const std::string text = read_file(path, max_case_file_bytes);
        included_bytes_ += std::ssize(text);
        if (included_bytes_ > max_case_file_bytes)
            throw RequestError(fmt::format("the includes pass the limit of {} bytes", max_case_file_bytes));
        read(path, text);
    }

    void add_problems(std::string_view descriptor, const std::string& origin) {
        const std::string driver = options_.driver_for(descriptor, open_files_.front());
        if (!has_benchdnn_reader(driver))
            return list_.skip(fmt::format("{} is not an operation of nnbench", driver));
        const BenchdnnReader add_problem = benchdnn_reader(driver, descriptor);
        const double count = options_.count(driver);
        problems_ += count;
        if (count > max_cases)
            throw RequestError(
                fmt::format("this sweeps {:.0f} problems, and the limit is {}", count, max_cases));
        if (problems_ > max_problems)
            throw RequestError(fmt::format("the sweeps pass the limit of {} problems in all", max_problems));
        for (Index number = 0; number < static_cast<Index>(count); ++number) {
            if (const auto added = add_problem(options_.variant(driver, number), origin, list_); !added)
                list_.skip(added.error());
        }
    }

    CaseListBuilder list_;
    BenchdnnOptions options_;
    std::vector<fs::path> open_files_;
    Index includes_ = 0;
    Index included_bytes_ = 0;
    double problems_ = 0;
};

bool starts_as_batch(std::string_view text) {
    const std::string first = Tokens(text).next().text;
    const bool is_option = first.starts_with("--") && first.find_first_not_of('-') == 2;
    return is_option || is_program(first) || starts_with_key(first) || starts_with_dims(first);
}

CaseList read_batch(const fs::path& path, std::string_view text) {
    BatchReader reader;
    reader.read(path, text);
    return reader.take();
}

}  // namespace

CaseFormat benchdnn_format() {
    return {.name = "benchdnn batch files", .recognises = starts_as_batch, .read = read_batch};
}

}  // namespace nnbench
