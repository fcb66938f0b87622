#include <algorithm>
#include <ranges>

#include "references/graph/operators/contraction.hpp"
#include "references/graph/operators/move.hpp"
#include "references/graph/operators/reductions.hpp"

namespace nnbench::graph {
namespace {

/// A tensor with a letter for each axis. The axes under an ellipsis have the letters from \x01 up, from the
/// last.
struct Labelled {
    Operand x;
    std::string letters;

    [[nodiscard]] Shape sizes_of(std::string_view chosen) const {
        Shape sizes;
        for (const char letter : chosen)
            sizes.push_back(letters.contains(letter) ? x.shape[letters.find(letter)] : 1);
        return sizes;
    }
};

std::string spell_ellipsis(std::string letters, Index count) {
    const std::size_t place = letters.find("...");
    if (place == std::string::npos) return letters;
    letters.erase(place, 3);
    for (Index axis = 1; axis <= count; ++axis) letters.insert(place, 1, static_cast<char>(axis));
    return letters;
}

/// Each of `letters` for which `is_wanted` holds, once.
std::string letters_where(std::string_view letters, const std::function<bool(char)>& is_wanted) {
    std::string found;
    for (const char letter : letters) {
        if (is_wanted(letter) && !found.contains(letter)) found += letter;
    }
    return found;
}

/// Takes diagonals, sums over the letters that are not `wanted`, and gives the others that order.
Operand arrange(Lowering& lowering, const Labelled& tensor, const std::string& wanted) {
    const std::string order = letters_where(wanted + tensor.letters, [](char) { return true; });
    const Shape strides = dense_strides(tensor.x.shape);
    Strided view{tensor.sizes_of(order), Shape(order.size(), 0)};
    for (std::size_t axis = 0; axis < tensor.letters.size(); ++axis) {
        const std::size_t place = order.find(tensor.letters[axis]);
        require(view.shape[place] == tensor.x.shape[axis], "a letter stands for axes of different sizes");
        view.strides[place] += strides[axis];
    }
    Operand moved = rearrange(lowering, tensor.x, view);
    if (order.size() == wanted.size()) return moved;
    const Operand sums = sum_over(lowering, moved, axes_between(std::ssize(wanted), std::ssize(order)));
    return reshape(lowering.rounded(sums), tensor.sizes_of(wanted));
}

/// Sums over the letters that are not `needed` later.
Labelled multiply_pair(Lowering& lowering, const Labelled& left, const Labelled& right,
                       const std::string& needed) {
    const auto in_left = [&](bool is_shared, bool is_needed) {
        return letters_where(left.letters, [&](char letter) {
            return right.letters.contains(letter) == is_shared && needed.contains(letter) == is_needed;
        });
    };
    const std::string batch = in_left(true, true);
    const std::string rows = in_left(false, true);
    const std::string terms = in_left(true, false);
    const std::string columns = letters_where(right.letters, [&](char letter) {
        return !left.letters.contains(letter) && needed.contains(letter);
    });
    require(left.sizes_of(terms) == right.sizes_of(terms), "a letter stands for axes of different sizes");
    const auto matrices = [&](const Labelled& tensor, const std::string& down, const std::string& across) {
        Shape shape = tensor.sizes_of(batch);
        shape.insert(shape.end(),
                     {element_count(tensor.sizes_of(down)), element_count(tensor.sizes_of(across))});
        return reshape(arrange(lowering, tensor, batch + down + across), shape);
    };
    const Operand left_matrices = matrices(left, rows, terms);
    const Operand product = multiply_batches(lowering, left_matrices, matrices(right, terms, columns));
    Shape shape(product.shape.begin(), product.shape.end() - 2);
    std::ranges::copy(left.sizes_of(rows), std::back_inserter(shape));
    std::ranges::copy(right.sizes_of(columns), std::back_inserter(shape));
    return {reshape(lowering.rounded(product), shape), batch + rows + columns};
}

Operands lower_einsum(Lowering& lowering) {
    std::string equation = lowering.text("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::vector<Labelled> tensors;
    std::string all;
    Index ellipsis_rank = 0;
    // The last term may be empty.
    const std::string terms = equation.substr(0, arrow) + " ";
    for (const auto term : std::views::split(terms, ',')) {
        const Operand& x = lowering.input(std::ssize(tensors));
        std::string letters(term.begin(), term.end());
        std::erase(letters, ' ');
        const Index hidden = letters.contains("...") ? x.rank() - (std::ssize(letters) - 3) : 0;
        ellipsis_rank = std::max(ellipsis_rank, hidden);
        tensors.push_back({x, spell_ellipsis(letters, hidden)});
        require(std::ssize(tensors.back().letters) == x.rank(),
                "its equation does not fit the ranks of its inputs");
        all += tensors.back().letters;
    }
    require(tensors.size() == lowering.node().inputs.size(),
            "its equation does not fit the count of its inputs");

    std::string single = letters_where(
        all, [&](char letter) { return letter > max_rank && std::ranges::count(all, letter) == 1; });
    std::ranges::sort(single);
    const std::string result = spell_ellipsis(
        arrow == std::string::npos ? "..." + single : equation.substr(arrow + 2), ellipsis_rank);
    require(letters_where(result, [&](char letter) { return all.contains(letter); }) == result,
            "the letters of its result must be distinct, and among those of its inputs");

    Labelled product = tensors.front();
    for (std::size_t next = 1; next < tensors.size(); ++next) {
        std::string needed = result;
        for (const Labelled& later : tensors | std::views::drop(next + 1)) needed += later.letters;
        product = multiply_pair(lowering, product, tensors[next], needed);
    }
    return {arrange(lowering, product, result)};
}

}  // namespace

void add_einsum(LoweringTable& table) {
    table["Einsum"] = lower_einsum;
}

}  // namespace nnbench::graph
