#pragma once

#include <functional>
#include <map>
#include <set>

#include "cases/graph/names.hpp"
#include "cases/graph/starter/integer.hpp"
#include "harness/core/operation.hpp"

namespace nnbench::graph::starter {

/// One launch. Each thread computes one element.
struct Stage {
    std::string name;
    Integer count;
    std::string body;
};

/// Writes the statements of a starter's launches. Every value is a float, and is passed as its expression.
class Writer {
public:
    explicit Writer(StarterSource language);

    /// An identifier that nothing else has.
    std::string name(std::string_view wanted) { return names_.add(wanted, "v"); }

    /// `body` gets the coordinates of the thread's element. Its place is `at`.
    void stage(std::string_view stem, const Integers& shape,
               const std::function<void(const Integers&)>& body);
    void loop(const Integer& count, const std::function<void(const Integer&)>& body);

    /// What `make` gave for this key, if that is still in scope.
    std::string remember(const std::string& key, const std::function<std::string()>& make);
    std::string constant(std::string_view wanted, const std::string& value);
    Integer index(const Integer& value);
    std::string variable(std::string_view wanted, const std::string& initial);
    void assign(const std::string& target, const std::string& value);

    /// `type` is the buffer's in Slang.
    [[nodiscard]] std::string load(const std::string& buffer, std::string_view type,
                                   const Integer& place) const;
    void store(const std::string& buffer, std::string_view type, const Integer& offset,
               const std::string& value);
    [[nodiscard]] std::string to_float(const Integer& value) const;
    Integer to_index(const std::string& value);

    /// Room for so many floats. Gives where it starts.
    Integer reserve_workspace(const Integer& count);
    /// A term of `when`.
    void require(const Integer& left, std::string_view relation, const Integer& right);

    [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
    [[nodiscard]] const Integer& workspace_floats() const { return workspace_floats_; }
    [[nodiscard]] const std::set<std::string>& conditions() const { return conditions_; }

private:
    void line(const std::string& text);
    [[nodiscard]] std::string declaration(std::string_view type, const std::string& target,
                                          const std::string& value) const;

    bool is_slang_;
    Identifiers names_;
    std::vector<Stage> stages_;
    Integer workspace_floats_;
    std::set<std::string> conditions_;

    /// Of the stage that is being written.
    std::vector<std::map<std::string, std::string>> scopes_;
    Integer own_place_;
    Integer iterations_ = 1;
};

}  // namespace nnbench::graph::starter
