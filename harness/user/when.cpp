#include "harness/user/when.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <ranges>
#include <set>

#include <muParser.h>

namespace nnbench {
namespace {

std::vector<std::string> conjuncts(std::string_view text) {
    std::vector<std::string> terms(1);
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
        // These bind more loosely than &&.
        if (depth == 0 && (text[at] == '|' || text[at] == '?')) return {std::string(text)};
        if (depth == 0 && text.substr(at).starts_with("&&")) {
            terms.emplace_back();
            ++at;
        } else {
            terms.back() += text[at];
        }
    }
    return terms;
}

}  // namespace

WhenTerms::WhenTerms(std::string_view text) : terms_(conjuncts(text)) {}

WhenTerms::~WhenTerms() = default;

int WhenTerms::count_false(const Scope::Values& values) {
    const std::scoped_lock lock(mutex_);
    variables_.resize(values.size());
    std::ranges::copy(std::views::values(values), variables_.begin());
    int count = 0;
    for (std::size_t index = 0; index < terms_.size(); ++index) {
        try {
            if (index == parsers_.size()) {
                mu::Parser& parser = *parsers_.emplace_back(make_expression_parser());
                for (double* variable = variables_.data(); const std::string& name : std::views::keys(values))
                    parser.DefineVar(name, variable++);
                parser.SetExpr(terms_[index]);
            }
            const double value = parsers_[index]->Eval();
            if (value == 0 || !std::isfinite(value)) ++count;
        } catch (const mu::ParserError&) {
            ++count;
        }
    }
    return count;
}

std::vector<double> WhenTerms::numbers() const {
    std::set<double> found;
    for (const std::string& term : terms_) {
        const char* const end = term.data() + term.size();
        for (const char* at = term.data(); at < end;) {
            double number = 0;
            if (std::isdigit(static_cast<unsigned char>(*at)) == 0) {
                ++at;
                continue;
            }
            at = std::from_chars(at, end, number).ptr;
            found.insert(number);
        }
    }
    return {found.begin(), found.end()};
}

}  // namespace nnbench
