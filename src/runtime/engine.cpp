#include "runtime/engine.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/verify.h"
#include "ops/builder.h"
#include "reference/evaluate.h"

namespace pumice::runtime {
namespace {

/// Each holds its activations. Enough for every length to 4096 at a few batch sizes.
constexpr size_t max_programs = 48;

std::optional<std::vector<Shape>> fixed_shapes(std::span<const Port> ports) {
  std::vector<Shape> shapes;
  for (const Port& port : ports) {
    if (!port.shape) return std::nullopt;
    shapes.emplace_back();
    for (const Dimension& axis : *port.shape) {
      if (!axis.size) return std::nullopt;
      shapes.back().push_back(*axis.size);
    }
  }
  return shapes;
}

Array random_state(uint64_t seed, uint64_t draw) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  return {{4}, std::vector{low(seed), low(seed >> 32U), low(draw), low(draw >> 32U)}};
}

}  // namespace

Engine::Engine(std::shared_ptr<const ops::Model> model, std::vector<Port> inputs,
               std::optional<OpenDevice> device, EngineSettings settings)
    : model_(std::move(model)),
      inputs_(std::move(inputs)),
      device_(std::move(device)),
      settings_(std::move(settings)) {
  if (device_) weights_.emplace(*device_, kernels_.emplace(*device_));
  try {
    if (const auto shapes = fixed_shapes(inputs_)) prepare(*shapes, {});
  } catch (
      const ops::NeedsInputContents&) {  // NOLINT(bugprone-empty-catch): the first run has them
  }
}

ops::Lowered Engine::lower(const Bucket& bucket, std::span<const Shape> shapes) const {
  try {
    return ops::lower(*model_, bucket.example, settings_.keep_fp32);
  } catch (const ModelError& error) {
    if (bucket.example.inputs.empty()) throw;
    // The model has something open, so it is as likely that the caller filled it in wrongly.
    std::vector<std::string> given;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      given.push_back(
          message("'{}' {} for {}", inputs_[i].name, shapes[i], ops::describe(inputs_[i])));
    }
    fail<InputError>("the inputs do not fit the model: {}. Given: {}", error.what(),
                     join(given, "; "));
  }
}

Engine::Entry& Engine::prepare(std::span<const Shape> shapes, std::span<const Array> inputs) {
  const bool is_repeat = !entries_.empty() && std::ranges::equal(shapes, last_shapes_);
  if (is_repeat && entries_.front().assumptions.hold_for(last_sizes_, inputs))
    return entries_.front();

  Bucket bucket = find_bucket(inputs_, shapes, !device_);
  bucket.example.inputs = inputs;
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.bucket == bucket.key && entry.assumptions.hold_for(bucket.example.sizes, inputs);
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    auto [graph, assumptions] = lower(bucket, shapes);
    Entry entry = {bucket.key, std::move(assumptions)};
    if (device_) {
      passes::optimize(graph, device_->target, settings_.passes);
      entry.program = std::make_unique<Program>(std::move(graph), bucket.variables, *device_,
                                                kernels_.value(), weights_.value());
    } else {
      ir::verify(graph);
      entry.reference = std::move(graph);
    }
    entries_.push_front(std::move(entry));
    if (entries_.size() > max_programs) entries_.pop_back();
  }
  last_shapes_.assign(shapes.begin(), shapes.end());
  last_sizes_ = std::move(bucket.example.sizes);
  return entries_.front();
}

std::vector<Array> Engine::run(std::span<const Array> inputs) {
  Entry& entry =
      prepare(map_each(inputs, [](const Array& input) { return input.shape(); }), inputs);
  std::vector<Array> all(inputs.begin(), inputs.end());
  while (all.size() < (device_ ? entry.program->graph() : entry.reference).inputs.size()) {
    all.push_back(random_state(settings_.seed, draws_++));
  }
  return device_ ? entry.program->run(all, last_sizes_) : reference::evaluate(entry.reference, all);
}

void Engine::warm_up(std::span<const std::vector<Shape>> examples) {
  try {
    for (const std::vector<Shape>& shapes : examples) prepare(shapes, {});
  } catch (const ops::NeedsInputContents&) {
    fail<InputError>("this model's shapes depend on its inputs' values, so only a run compiles it");
  }
}

Program& Engine::last_program() {
  require<InputError>(device_.has_value(),
                      "the cpu device is a reference: it has no kernels to explain or to time");
  require<InputError>(!entries_.empty(), "this model's shapes are not fixed, so run it once first");
  return *entries_.front().program;
}

}  // namespace pumice::runtime
