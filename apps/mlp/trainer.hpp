#pragma once

#include <memory>
#include <string>
#include <vector>

#include "apps/mlp/recipe.hpp"
#include "harness/core/backend.hpp"
#include "harness/suites/filter.hpp"

namespace nnbench::mlp {

/// A network, its optimizer's state and a texture on a device. The optimizer keeps the parameters in f32, and
/// the network runs on a copy in the recipe's dtype. It must not outlive what it is made from.
class Trainer {
public:
    /// Takes the quickest training kernel that the filter selects. Throws RequestError if there is none.
    Trainer(const Registry& registry, Backend& backend, const Recipe& recipe, const Image& image,
            const Filter& filter);

    [[nodiscard]] const std::string& training_kernel() const { return training_.kernel; }

    /// Runs the steps [begin, end) with no pause between them, and gives the last one's loss.
    double train(Index begin, Index end);
    Image reconstruct();

private:
    struct Bound {
        std::string kernel;
        std::unique_ptr<Buffer> workspace;
        std::unique_ptr<Executable> executable;
    };

    BufferView add_buffer(const std::string& name, Index bytes);
    void allocate();
    [[nodiscard]] std::vector<std::pair<std::string, Plan>> plans_for(const Case& problem,
                                                                      const Filter& filter) const;
    Bound bind(const std::pair<std::string, Plan>& named_plan, Bindings bindings);
    void choose_kernels(const Filter& filter);
    [[nodiscard]] Launch glue(const char* name, Index threads, std::vector<Argument> arguments) const;
    [[nodiscard]] Step sampling(Walk walk) const;
    [[nodiscard]] Step narrowing() const;

    const Registry& registry_;
    Backend& backend_;
    const Recipe& recipe_;
    const Image& image_;
    Case problem_;
    Index first_bias_;  ///< Weights and biases share a buffer, so that one launch updates both.
    Index parameter_count_;
    std::vector<std::unique_ptr<Buffer>> buffers_;
    Bindings network_bindings_;
    Bindings optimizer_bindings_;
    Bound training_;
    Bound inference_;
    std::unique_ptr<Executable> narrow_;
};

}  // namespace nnbench::mlp
