#include <algorithm>
#include <cctype>
#include <charconv>

#include "harness/core/error.hpp"
#include "harness/user/binaries/gpu_binary.hpp"

namespace nnbench {
namespace {

/// Directives, names, numbers and single marks, without the comments.
std::vector<std::string_view> ptx_tokens(std::string_view text) {
    const auto continues_word = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '$';
    };
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        std::size_t size = 1;
        if (text.starts_with("//")) {
            size = text.find('\n');
        } else if (text.starts_with("/*")) {
            size = std::min(text.find("*/", 2), text.size()) + 2;
        } else if (std::isspace(static_cast<unsigned char>(text.front())) == 0) {
            const bool is_word = text.front() == '.' || text.front() == '%' || continues_word(text.front());
            while (is_word && size < text.size() && continues_word(text[size])) ++size;
            tokens.push_back(text.substr(0, size));
        }
        text.remove_prefix(std::min(size, text.size()));
    }
    return tokens;
}

int ptx_number(std::string_view digits) {
    int number = 0;
    std::from_chars(digits.begin(), digits.end(), number);
    return number;
}

/// The tokens follow the entry's name: "( .param .u64 x , .param .align 4 .b8 shape [ 12 ] )".
std::vector<ParameterType> ptx_parameters(std::span<const std::string_view> tokens) {
    std::vector<ParameterType> parameters;
    if (tokens.empty() || tokens.front() != "(") return parameters;
    for (std::size_t at = 1; at < tokens.size() && tokens[at] != ")"; ++at) {
        const std::string_view token = tokens[at];
        if (token == ".param") parameters.emplace_back();
        if (parameters.empty()) continue;
        ParameterType& type = parameters.back();
        if (token.size() > 2 && token.front() == '.' && ptx_number(token.substr(2)) > 0) {
            type.bytes = ptx_number(token.substr(2)) / 8;
            if (token[1] != 'b') type.is_real = token[1] == 'f';
        }
        if (tokens[at - 1] == "[") type = {.bytes = type.bytes.value_or(1) * ptx_number(token)};
    }
    return parameters;
}

}  // namespace

GpuBinary read_ptx(std::string_view text) {
    const std::vector<std::string_view> tokens = ptx_tokens(text);
    GpuBinary binary{.image = std::string(text), .is_ptx = true};
    for (std::size_t at = 1; at < tokens.size(); ++at) {
        if (tokens[at - 1] == ".target" && binary.architecture.empty()) binary.architecture = tokens[at];
        if (tokens[at - 1] == ".entry")
            binary.kernels.push_back(
                {std::string(tokens[at]), ptx_parameters(std::span(tokens).subspan(at + 1))});
    }
    if (!binary.architecture.starts_with("sm_"))
        throw RequestError("it is not PTX with a .target, a cubin or an AMD code object");
    return binary;
}

}  // namespace nnbench
