#include "cases/lists/benchdnn_options.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/lists/builder.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::string_view drivers =
    "binary bnorm brgemm concat conv deconv eltwise gnorm graph ip lnorm lrn matmul pool prelu reduction "
    "reorder resampling rnn shuffle softmax sum zeropad";
constexpr std::string_view problem_options =
    "alg axis bia-dt bia_mask cfg ddt dir dt dtag flags mb sdt ss_dt stag stat_tag tag wtag";
/// Any value of these asks for something that nnbench's operations lack, but for a matmul's activation.
constexpr std::string_view feature_options =
    "attr-dropout attr-oscale attr-post-ops attr-precomputed-reductions attr-rounding-mode attr-scales "
    "attr-zero-points encoding grouped match strides";
/// These say how oneDNN is to run a problem, or allow it a shortcut.
constexpr std::string_view ignored_options =
    "allocator allow-enum-tags-only attr-acc-mode attr-deterministic attr-fpmath attr-same-pd-check "
    "attr-scratchpad canonical check-ref-impl cold-cache cpu-isa-hints ctx-exe ctx-init engine "
    "execution-mode "
    "fast-ref fast-ref-gpu fix-times-per-prb global-impl global-skip-impl impl max-ms-per-prb mem-check "
    "memory-kind mode mode-modifier num-streams perf-template repeats-per-prb skip-impl start stream-kind "
    "summary verbose inplace runtime_dims_masks";

/// Those of `problem_options` that change the driver's problems. Empty if nnbench has no such operation.
std::string_view options_of(std::string_view driver) {
    if (driver == "conv" || driver == "deconv") return "bia-dt dir dt dtag mb stag wtag";
    if (driver == "lnorm") return "dir dt flags tag";
    if (driver == "gnorm") return "dir dt flags mb tag";
    if (driver == "softmax") return "alg axis ddt dir dtag mb sdt stag";
    if (driver == "matmul") return "attr-post-ops bia-dt bia_mask dt dtag stag wtag";
    return {};
}

bool changes_problem(std::string_view option, std::string_view driver) {
    return is_among(option, options_of(driver)) || is_among(option, feature_options);
}

std::string checked_value(std::string_view option, std::string_view value) {
    constexpr std::array<std::string_view, 7> directions{"fwd_b", "fwd_d",  "fwd_i", "bwd_d",
                                                         "bwd_w", "bwd_wb", "bwd_dw"};
    if (value.empty()) return {};
    if (option == "dir") return std::string(directions[choose("--dir", value, directions)]);
    if (option == "mb") parse_integer("--mb", value, 0);
    if (option == "axis" || option == "bia_mask") parse_integer(fmt::format("--{}", option), value, 0);
    return std::string(value);
}

/// oneDNN keeps each driver's files in a folder of its name, and most also have it in their own.
std::string driver_in_path(const std::filesystem::path& path) {
    std::string words = path.filename();
    std::ranges::replace_if(words, [](char letter) { return letter == '-' || letter == '.'; }, '_');
    std::error_code ignored;
    std::string folder = std::filesystem::absolute(path, ignored).lexically_normal().parent_path().filename();
    if (is_among(folder, drivers)) return folder;
    for (const auto word : std::views::split(words, '_')) {
        if (is_among(std::string_view(word), drivers)) return std::string(std::string_view(word));
    }
    return {};
}

}  // namespace

bool has_benchdnn_reader(std::string_view driver) {
    return !options_of(driver).empty();
}

void BenchdnnOptions::apply(std::string_view word) {
    if (word.starts_with("-v")) return;
    const auto equals = std::min(word.find('='), word.size());
    const std::string name(word.starts_with("--") ? word.substr(2, equals - 2) : word);
    const std::string_view value = word.substr(std::min(equals + 1, word.size()));
    if (name == "reset") {
        sweeps_[driver_].clear();
    } else if (is_among(name, drivers)) {
        driver_ = name;
    } else if ((!driver_.empty() && options_of(driver_).empty()) || is_among(name, ignored_options)) {
        return;
    } else if (is_among(name, problem_options) || is_among(name, feature_options)) {
        if (equals == word.size())
            throw RequestError(fmt::format("{0} needs a value, as in {0}=VALUE", word));
        // An empty value, or an empty entry of a sweep, is the default. --cfg is the old name of --dt.
        std::vector<std::string>& sweep = sweeps_[driver_][name == "cfg" ? "dt" : name];
        sweep.clear();
        for (const auto entry : std::views::split(value, ','))
            sweep.push_back(checked_value(name, std::string_view(entry)));
        if (sweep.empty()) sweep.emplace_back();
    } else {
        throw RequestError(fmt::format("unknown benchdnn option '{}'", word));
    }
}

std::string BenchdnnOptions::driver_for(std::string_view descriptor,
                                        const std::filesystem::path& list) const {
    if (!driver_.empty()) return driver_;
    std::string named = driver_in_path(list);
    const std::string_view sizes = descriptor.substr(0, descriptor.find('n'));
    if (descriptor.find_first_of("0123456789") != 0) {
        if (!sizes.contains("oc") && (sizes.contains('g') || named == "gnorm") && !sizes.contains('k'))
            return "gnorm";
        return named == "deconv" ? named : "conv";
    }
    if (!named.empty() && !is_among(named, "conv deconv gnorm")) return named;
    const auto has_any = [&](std::string_view options) {
        return std::ranges::any_of(sweeps(),
                                   [&](const auto& sweep) { return is_among(sweep.first, options); });
    };
    if (sizes.contains(':')) return "matmul";
    if (has_any("flags ss_dt stat_tag")) return "lnorm";
    if (has_any("alg axis")) return "softmax";
    throw RequestError(fmt::format(
        "'{}' may be a layer norm or a softmax; start the file with --lnorm or --softmax", descriptor));
}

double BenchdnnOptions::count(std::string_view driver) const {
    double product = 1;
    for (const auto& [name, sweep] : sweeps()) {
        if (changes_problem(name, driver)) product *= static_cast<double>(sweep.size());
    }
    return product;
}

BenchdnnVariant BenchdnnOptions::variant(std::string_view driver, Index number) const {
    BenchdnnVariant chosen;
    for (const auto& [name, sweep] : sweeps()) {
        if (!changes_problem(name, driver)) continue;
        const std::string& value = sweep[number % std::ssize(sweep)];
        number /= std::ssize(sweep);
        // "::" gives strides to none of the three tensors.
        if (value.empty() || value == "::") continue;
        if (is_among(name, options_of(driver))) {
            chosen.values[name] = value;
        } else {
            chosen.feature = name;
        }
    }
    return chosen;
}

const BenchdnnOptions::Sweeps& BenchdnnOptions::sweeps() const {
    static const Sweeps defaults;
    const auto found = sweeps_.find(driver_);
    return found == sweeps_.end() ? defaults : found->second;
}

}  // namespace nnbench
