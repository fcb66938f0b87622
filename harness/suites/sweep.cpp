#include "harness/suites/sweep.hpp"

#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/suites/identity.hpp"
#include "harness/suites/tensor_forms.hpp"

namespace nnbench {
namespace {

std::vector<std::string> alternatives(std::string_view key, std::string_view cell) {
    std::vector<std::string> values;
    for (const auto part : std::views::split(cell, '|')) {
        if (values.emplace_back(trim(std::string_view(part))).empty())
            throw RequestError(fmt::format("the sweep {}={} has an empty value", key, cell));
    }
    return values;
}

std::map<std::string, Index> take_models(Parameters& cells) {
    const auto model = cells.extract(std::string(model_column));
    const auto repeats = cells.extract(std::string(repeats_column));
    if (!model && !repeats) return {};
    return {{model ? model.mapped() : "cases",
             repeats ? parse_integer(repeats_column, repeats.mapped(), 1, 1'000'000) : 1}};
}

}  // namespace

Sweep::Sweep(const CaseRequest& request, const SweptDTypes& swept, const Registry& registry)
    : origin_(request.origin) {
    try {
        Parameters cells = request.cells;
        form_ = take_tensor_form(cells);
        models_ = take_models(cells);
        for (const auto& [key, cell] : cells) {
            if (key == "name") {
                name_ = case_name(cell);
            } else if (key == hazard_column) {
                hazard_ = cell;
            } else if (!cell.empty()) {
                choices_[key] = alternatives(key, cell);
            }
        }
        if (!choices_.contains("op")) throw RequestError("the operation is missing");
        choices_.insert({"layout", {"first", "last"}});
        for (const std::string& name : choices_["op"]) operations_.push_back(&registry.operation(name));
        for (const std::string& name : choices_["layout"]) layouts_.push_back(parse_layout(name));
        std::vector<DType> named;
        for (const std::string& name : choices_["dtype"]) named.push_back(parse_dtype(name));
        for (const Operation* operation : operations_) dtypes_[operation] = swept.of(*operation, named);
        for (const char* key : {"op", "layout", "dtype"}) choices_.erase(key);
    } catch (const RequestError& error) {
        throw RequestError(fmt::format("{}: {}", origin_, error.what()));
    }
}

std::vector<Layout> Sweep::layouts_of(const Operation& operation) const {
    return operation.has_layouts() ? layouts_ : std::vector{Layout::none};
}

double Sweep::combinations() const {
    double product = 1;
    for (const auto& [key, values] : choices_) product *= static_cast<double>(values.size());
    return product;
}

double Sweep::count() const {
    std::size_t variants = 0;
    for (const Operation* operation : operations_)
        variants += dtypes_.at(operation).size() * layouts_of(*operation).size();
    return variants == 0 ? 0 : combinations() * static_cast<double>(variants);
}

void Sweep::expand(std::vector<SelectedCase>& cases) const {
    if (count() == 0) return;
    const auto total = static_cast<Index>(combinations());
    for (const Operation* operation : operations_) {
        for (Index number = 0; number < total; ++number) add_combination(*operation, number, cases);
    }
}

void Sweep::add_combination(const Operation& operation, Index number,
                            std::vector<SelectedCase>& cases) const {
    Parameters parameters;
    std::string swept;
    for (const auto& [key, values] : std::views::reverse(choices_)) {
        parameters[key] = values[number % std::ssize(values)];
        number /= std::ssize(values);
        if (values.size() > 1) swept = fmt::format(" {}={}{}", key, parameters[key], swept);
    }
    try {
        for (const DType dtype : dtypes_.at(&operation)) {
            for (const Layout layout : layouts_of(operation)) {
                cases.push_back({make_case(operation, parameters, dtype, layout, name_, form_), origin_});
                cases.back().problem.hazard = hazard_;
                cases.back().problem.models = models_;
            }
        }
    } catch (const RequestError& error) {
        throw RequestError(
            fmt::format("{}{}{}: {}", origin_, swept.empty() ? "" : ", with", swept, error.what()));
    }
}

}  // namespace nnbench
