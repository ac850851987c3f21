// What is behind a Graph: its model so far, and what is known of each value in it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/graph/inference.h"
#include "pumice/graph.h"

namespace pumice::drafting {

/// An operator that has been checked, and is ready to be added.
struct Plan {
  ops::Operation operation;
  /// For its plain numbers and arrays.
  std::map<std::string, Array> constants;
  std::vector<Known> inputs;
  std::vector<Known> results;
  /// What is known of sizes once it is added.
  Inference inference;

  void add_to(ops::Model& model) const;
};

/// What a Function added when it was called.
struct Body {
  std::shared_ptr<const ops::Model> model;
  std::vector<Known> results;
};

class Draft : public std::enable_shared_from_this<Draft> {
 public:
  /// Throws if a model is not acceptable. It sees each operator and output before they are added.
  using Gate = std::function<void(const Inference&, const ops::Model&)>;

  Draft() = default;
  /// One that cannot be added to.
  explicit Draft(ops::Model loaded);
  /// Makes an empty one a sketch.
  void restrict_to(const std::string& device, Gate gate);

  const std::shared_ptr<ops::Model>& model() const { return scopes_.front().model; }
  const Inference& inference() const { return inference_; }
  /// The number that the next value gets.
  size_t size() const { return values_.size(); }
  const Known& known(size_t number) const { return values_[number].known; }
  /// Throws ModelError unless the value can be used here and now.
  const Known& known(const Value& value) const;

  Value input(const std::string& name, const ValueType& type);
  Value constant(const Array& array, const Layout& layout);
  void output(const std::string& name, const Value& value, const Layout& layout);

  /// The model with the plan's operator, and its results as the only outputs.
  ops::Model ending_with(const Plan& plan) const;
  /// Throws if the gate does.
  void admit(const Plan& plan) const;
  Values add(const Plan& plan);
  /// Calls `function` with parameters of these types. What it adds goes into the result alone.
  Body record(const Function& function, std::vector<Known> parameters);

 private:
  /// The graph itself, or a Function that is being called.
  struct Scope {
    size_t id = 0;
    std::shared_ptr<ops::Model> model = std::make_shared<ops::Model>();
  };
  struct Entry {
    Known known;
    size_t scope;
  };

  /// The model of the innermost scope, which nothing else shares from then on.
  ops::Model& edit();
  Value define(Known known);
  void require_new_port(const std::string& name) const;

  std::vector<Scope> scopes_ = {Scope()};
  size_t scopes_made_ = 0;
  std::vector<Entry> values_;
  Inference inference_;
  Gate gate_;
  bool is_loaded_ = false;
};

/// What the value of this number is called. No input or output can be.
std::string value_name(size_t number);

}  // namespace pumice::drafting
