#include "runtime/engine.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/verify.h"
#include "ops/script.h"
#include "reference/evaluate.h"
#include "runtime/buckets.h"
#include "runtime/loops.h"

namespace pumice::runtime {
namespace {

/// Each holds its activations. Enough for every length to 4096 at a few batch sizes.
constexpr size_t programs_per_segment = 48;
constexpr size_t max_programs = 2048;
/// An endless loop whose trips each need a program of their own would compile for hours.
constexpr size_t max_segments_in_run = 10'000;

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

std::vector<Array> constants_of(const ops::Point& point) {
  std::vector<Array> constants;
  for (const ops::Point::Value& value : point.values) {
    for (const ops::Carried& tensor : value.tensors) {
      if (tensor.kind == ops::Carried::Kind::constant) constants.push_back(tensor.array);
    }
  }
  return constants;
}

/// `point` with the data that a segment hands on.
ops::Point filled(ops::Point point, std::span<const Array> inputs, std::span<const Array> outputs) {
  for (ops::Point::Value& value : point.values) {
    for (ops::Carried& tensor : value.tensors) {
      if (tensor.kind != ops::Carried::Kind::data) continue;
      const size_t source = tensor.source;
      tensor.array = source < inputs.size() ? inputs[source] : outputs[source - inputs.size()];
    }
  }
  return point;
}

}  // namespace

Engine::Engine(const std::shared_ptr<const ops::Model>& model, std::vector<Port> inputs,
               std::optional<OpenDevice> device, EngineSettings settings)
    : script_(std::make_shared<const ops::Script>(ops::write_script(*model))),
      inputs_(std::move(inputs)),
      device_(std::move(device)),
      settings_(std::move(settings)),
      capacity_(programs_per_segment) {
  if (device_) weights_.emplace(*device_, kernels_.emplace(*device_, settings_.cache));
  try {
    if (const auto shapes = fixed_shapes(inputs_)) prepare(*shapes);
  } catch (const ops::NeedsInputContents&) {
    return;  // the first run has them
  }
  // The first of several segments says too little about a run.
  if (!segments_.empty() && segments_.front().lowered.next) last_run_.reset();
}

void Engine::set_start(std::vector<Shape> shapes, const std::vector<Port>& overridden) {
  if (!start_.ports.empty() && overridden.empty() && shapes == start_.shapes) return;
  std::vector<Port> ports = concatenated(inputs_, overridden);
  Bucket bucket = find_bucket(ports, shapes, !device_);
  ops::Point point = ops::starting_point(ports, bucket.example.shapes);
  const Fingerprint key = point.fingerprint();
  start_ = {std::move(shapes), std::move(ports), std::move(point), key,
            std::move(bucket.example.sizes)};
}

void Engine::prepare(const std::vector<Shape>& shapes) {
  set_start(shapes, {});
  const Segment& segment = find_segment(start_.point, start_.key, start_.sizes, {});
  if (runs_ > 0) return;
  last_run_ =
      segment.program ? std::vector<Use>{{segment.program, start_.sizes}} : std::vector<Use>();
}

void Engine::warm_up(std::span<const std::vector<Shape>> examples) {
  capacity_ = std::clamp(segments_.size() + examples.size(), capacity_, max_programs);
  try {
    for (const std::vector<Shape>& shapes : examples) prepare(shapes);
  } catch (const ops::NeedsInputContents&) {
    fail<InputError>("this model's shapes depend on its inputs' values, so only a run compiles it");
  }
}

Engine::Segment& Engine::find_segment(const ops::Point& point, const Fingerprint& key,
                                      const Sizes& sizes, std::span<const Array> inputs) {
  const auto found = std::ranges::find_if(segments_, [&](const Segment& segment) {
    return segment.key == key && segment.lowered.assumptions.hold_for(sizes, inputs);
  });
  if (found != segments_.end()) {
    segments_.splice(segments_.begin(), segments_, found);
  } else {
    segments_.push_front(compile(point, sizes, inputs));
    if (segments_.size() > capacity_) segments_.pop_back();
  }
  return segments_.front();
}

ops::Lowered Engine::lower(const ops::Point& point, const Sizes& sizes,
                           std::span<const Array> inputs) const {
  try {
    return ops::lower(*script_, point, {.sizes = sizes, .inputs = inputs, .is_exact = !device_},
                      settings_.keep_fp32);
  } catch (const ModelError& error) {
    if (start_.ports.empty() || (point.position == 0 && inputs.empty())) throw;
    // The model has something open, so it is as likely that the caller filled it in wrongly.
    std::vector<std::string> given;
    for (size_t i = 0; i < start_.ports.size(); ++i) {
      const Port& port = start_.ports[i];
      given.push_back(message("'{}' {} for {}", port.name, start_.shapes[i], ops::describe(port)));
    }
    fail<InputError>("the inputs do not fit the model: {}. Given: {}", error.what(),
                     join(given, "; "));
  }
}

Engine::Segment Engine::compile(const ops::Point& point, const Sizes& sizes,
                                std::span<const Array> inputs) {
  Segment segment = {point.fingerprint(), constants_of(point), lower(point, sizes, inputs)};
  ir::Graph& graph = segment.lowered.graph;
  // A segment that only moves to the head of a loop computes nothing.
  if (!device_ || graph.outputs.empty()) {
    ir::verify(graph);
    return segment;
  }
  passes::optimize(graph, device_->target, settings_.passes);
  segment.program = std::make_shared<Program>(std::move(graph), segment.lowered.variables, *device_,
                                              kernels_.value(), weights_.value());
  return segment;
}

std::vector<Array> Engine::execute(Segment& segment, std::span<const Array> inputs, Sizes& sizes) {
  const ops::Lowered& lowered = segment.lowered;
  sizes = lowered.assumptions.bind(std::move(sizes), inputs);
  const ir::Graph& graph = segment.program ? segment.program->graph() : lowered.graph;
  std::vector<Array> arguments = map_each(lowered.reads, [&](size_t i) { return inputs[i]; });
  while (arguments.size() < graph.inputs.size()) {
    arguments.push_back(random_state(settings_.seed, draws_++));
  }
  note_use(segment, sizes);
  return segment.program ? segment.program->run(arguments, sizes)
                         : reference::evaluate(graph, arguments, sizes);
}

void Engine::note_use(Segment& segment, const Sizes& sizes) {
  if (std::exchange(segment.last_used, runs_) != runs_) {
    require<InputError>(++segments_in_run_ <= max_segments_in_run,
                        "a loop has not ended within the {} programs that a run may compile",
                        max_segments_in_run);
    capacity_ = std::clamp(segments_in_run_ * programs_per_segment, capacity_, max_programs);
  }
  if (!segment.program) return;
  const auto use = std::ranges::find(this_run_, segment.program, &Use::program);
  if (use != this_run_.end()) {
    *use = {segment.program, sizes, use->times + 1};
  } else if (this_run_.size() < max_programs) {
    this_run_.push_back({segment.program, sizes});
  }
}

std::vector<Array> Engine::run(std::span<const Array> inputs, const std::vector<Port>& overridden) {
  set_start(map_each(inputs, [](const Array& input) { return input.shape(); }), overridden);
  ++runs_;
  this_run_.clear();
  segments_in_run_ = 0;

  Sizes sizes = start_.sizes;
  Segment* segment = &find_segment(start_.point, start_.key, sizes, inputs);
  std::vector<Array> outputs = execute(*segment, inputs, sizes);
  LoopDriver loops(*script_, !device_);
  std::vector<Array> data;
  while (segment->lowered.next) {
    ops::Point point = filled(*segment->lowered.next, inputs, outputs);
    loops.visit(point, sizes);
    inputs = data = point.data();
    segment = &find_segment(point, point.fingerprint(), sizes, inputs);
    outputs = execute(*segment, inputs, sizes);
  }
  last_run_ = std::move(this_run_);
  return outputs;
}

const std::vector<Engine::Use>& Engine::last_run() const {
  require<InputError>(device_.has_value(),
                      "the cpu device is a reference: it has no kernels to explain or to time");
  if (!last_run_)
    fail<InputError>("this model's shapes or branches are not fixed, so run it once first");
  return *last_run_;
}

}  // namespace pumice::runtime
