#include "cases/conv/lists/benchdnn_options.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/conv/lists/builder.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::string_view drivers =
    "binary bnorm brgemm concat conv deconv eltwise gnorm graph ip lnorm lrn matmul pool prelu reduction "
    "reorder resampling rnn shuffle softmax sum zeropad";
constexpr std::string_view problem_options = "bia-dt cfg dir dt dtag mb stag wtag";
/// Any value of these asks for something that a convolution in nnbench lacks.
constexpr std::string_view feature_options =
    "attr-dropout attr-oscale attr-post-ops attr-rounding-mode attr-scales attr-zero-points match strides";
/// These say how oneDNN is to run a problem, or allow it a shortcut.
constexpr std::string_view ignored_options =
    "alg allocator allow-enum-tags-only attr-acc-mode attr-deterministic attr-fpmath attr-same-pd-check "
    "attr-scratchpad canonical check-ref-impl cold-cache cpu-isa-hints ctx-exe ctx-init engine "
    "execution-mode "
    "fast-ref fast-ref-gpu fix-times-per-prb global-impl global-skip-impl impl max-ms-per-prb mem-check "
    "memory-kind mode mode-modifier num-streams perf-template repeats-per-prb skip-impl start stream-kind "
    "summary verbose";
constexpr std::string_view first_tags =
    "abx abc abcd abcde abcdef ncw nchw ncdhw oiw oihw oidhw goiw goihw goidhw";
constexpr std::string_view last_tags = "axb acb acdb acdeb nwc nhwc ndhwc owi ohwi odhwi gowi gohwi godhwi";

std::string checked_value(std::string_view option, std::string_view value) {
    constexpr std::array<std::string_view, 7> directions{"fwd_b", "fwd_d",  "fwd_i", "bwd_d",
                                                         "bwd_w", "bwd_wb", "bwd_dw"};
    if (value.empty()) return {};
    if (option == "dir") return std::string(directions[choose("--dir", value, directions)]);
    if (option == "mb") parse_integer("--mb", value, 0);
    return std::string(value);
}

/// "f16", or "f16:f16:f16" for source, weights and destination.
std::expected<DType, std::string> dtype_of(std::string_view spelt) {
    const std::string types = lowercase(spelt);
    for (const DType dtype : {DType::f16, DType::f32}) {
        if (types == to_string(dtype) || types == fmt::format("{0}:{0}:{0}", to_string(dtype))) return dtype;
    }
    return std::unexpected(fmt::format("data type {}", spelt));
}

std::expected<Layout, std::string> layout_of(std::initializer_list<std::string_view> tags) {
    Layout layout = Layout::none;
    for (const std::string_view tag : tags) {
        if (tag == "any") continue;
        const Layout own = is_among(tag, first_tags) ? Layout::first : Layout::last;
        if (own == Layout::last && !is_among(tag, last_tags))
            return std::unexpected(fmt::format("layout {}", tag));
        if (layout != Layout::none && layout != own) return std::unexpected(skip_reason::mixed_layouts);
        layout = own;
    }
    return layout;
}

}  // namespace

void BenchdnnOptions::apply(std::string_view word) {
    if (word.starts_with("-v")) return;
    const auto equals = std::min(word.find('='), word.size());
    const std::string name(word.starts_with("--") ? word.substr(2, equals - 2) : word);
    const std::string_view value = word.substr(std::min(equals + 1, word.size()));
    if (name == "reset") {
        sweeps_.clear();
    } else if (is_among(name, drivers)) {
        driver_ = name;
    } else if (driver_ != "conv" || is_among(name, ignored_options)) {
        return;
    } else if (is_among(name, problem_options) || is_among(name, feature_options)) {
        if (equals == word.size())
            throw RequestError(fmt::format("{0} needs a value, as in {0}=VALUE", word));
        // An empty value, or an empty entry of a sweep, is the default. --cfg is the old name of --dt.
        std::vector<std::string>& sweep = sweeps_[name == "cfg" ? "dt" : name];
        sweep.clear();
        for (const auto entry : std::views::split(value, ','))
            sweep.push_back(checked_value(name, std::string_view(entry)));
        if (sweep.empty()) sweep.emplace_back();
    } else {
        throw RequestError(fmt::format("unknown benchdnn option '{}'", word));
    }
}

double BenchdnnOptions::count() const {
    double product = 1;
    for (const auto& [name, sweep] : sweeps_) product *= static_cast<double>(sweep.size());
    return product;
}

std::expected<BenchdnnVariant, std::string> BenchdnnOptions::variant(Index number) const {
    std::map<std::string_view, std::string_view> chosen{
        {"bia-dt", "undef"}, {"dir", "fwd_b"}, {"dt", "f32"},  {"dtag", "any"},
        {"mb", "0"},         {"stag", "any"},  {"wtag", "any"}};
    std::string_view feature;
    for (const auto& [name, sweep] : sweeps_) {
        const std::string& value = sweep[number % std::ssize(sweep)];
        number /= std::ssize(sweep);
        // "::" gives strides to none of the three tensors.
        if (value.empty() || value == "::") continue;
        if (chosen.contains(name)) {
            chosen[name] = value;
        } else {
            feature = name;
        }
    }
    if (chosen["dir"].starts_with("bwd")) return std::unexpected(skip_reason::backward);
    const auto dtype = dtype_of(chosen["dt"]);
    if (!dtype) return std::unexpected(dtype.error());
    const std::string_view bias_type = chosen["bia-dt"];
    if (bias_type != "undef" && bias_type != "f32" && bias_type != to_string(*dtype))
        return std::unexpected(fmt::format("bias data type {}", bias_type));
    if (!feature.empty()) return std::unexpected(fmt::format("the option --{}", feature));
    const auto layout = layout_of({chosen["stag"], chosen["wtag"], chosen["dtag"]});
    if (!layout) return std::unexpected(layout.error());
    return BenchdnnVariant{.dtype = *dtype,
                           .layout = *layout,
                           .bias = chosen["dir"] == "fwd_b" || bias_type != "undef",
                           .batch = parse_integer("--mb", chosen["mb"], 0)};
}

}  // namespace nnbench
