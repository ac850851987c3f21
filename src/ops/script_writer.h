// Builds a Script. The operators that have bodies lay themselves out with it.
#pragma once

#include <functional>
#include <unordered_map>

#include "ops/script.h"

namespace pumice::ops {

/// Each new instruction is put down to `node`, the one that is being laid out.
class ScriptWriter {
 public:
  /// The script of a whole model.
  Script write(const Model& model) &&;

  /// Lays out the graph in the attribute of `node`, with `arguments` as its inputs, and gives the
  /// names of its outputs.
  Names body(const Operation& node, std::string_view attribute, const Names& arguments);

  /// A name that nothing else has.
  std::string fresh_name(std::string_view hint);
  std::string constant(const Array& array);
  /// One result, which is named `output`, or else gets a fresh name.
  std::string compute(const Operation& node, Lowering lowering, Names inputs,
                      std::string output = "");
  void move(const Operation& node, Names from, Names to);

  void branch(const Operation& node, const std::string& condition,
              const std::function<void()>& if_true, const std::function<void()>& if_false);
  /// Repeats what `trip` lays out for as long as `loop.goes_on`.
  void repeat(const Operation& node, const Loop& loop, const std::function<void()>& trip);

 private:
  Names add_graph(const Model& graph, const Names& arguments);
  void add_node(Operation node);
  size_t add(Instruction::Kind kind, const Operation& node, Names inputs, Names outputs = {});
  size_t add(Instruction instruction);
  std::string define(const std::string& name);
  std::string resolve(const std::string& name) const;

  Script script_;
  /// For each body that is open, the script's names for those that it defines.
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
  int64_t names_made_ = 0;
};

const Model& body_of(const Operation& node, std::string_view attribute);

/// Lays out `node` if it is If, Loop, Scan or SequenceMap, and says whether it was.
bool lay_out_control_flow(ScriptWriter& writer, const Operation& node);

}  // namespace pumice::ops
