#include "runtime/engine.h"

#include <algorithm>

#include "base/error.h"
#include "base/interruption.h"
#include "base/lists.h"
#include "ops/script.h"
#include "reference/evaluate.h"
#include "runtime/buckets.h"
#include "runtime/loops.h"

namespace pumice::runtime {
namespace {

using Route = Order::Route;

/// An endless loop whose trips each need a program of their own would compile for hours.
constexpr size_t max_segments_in_run = 10'000;
/// Up to this size, what a segment hands on comes back with its submit: the counts and conditions
/// that the host must read are among those.
constexpr int64_t max_handed_by_host = 1024;

Array random_state(uint64_t seed, uint64_t draw) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  return {{4}, std::vector{low(seed), low(seed >> 32U), low(draw), low(draw >> 32U)}};
}

/// The inputs of the segment that starts at `point`.
std::vector<Operand> data_of(const ops::Point& point, std::span<const Operand> sources) {
  std::vector<Operand> data;
  for (const ops::Point::Value& value : point.values) {
    for (const ops::Carried& tensor : value.tensors) {
      if (tensor.kind == ops::Carried::Kind::data) data.push_back(sources[tensor.source]);
    }
  }
  return data;
}

void run_on_reference(const ir::Graph& graph, const Program::Edges& edges, const Sizes& sizes) {
  const auto inputs =
      map_each(edges.inputs, [](const Operand* input) { return input->to_array(); });
  const std::vector<Array> results = reference::evaluate(graph, inputs, sizes);
  if (edges.before_writing) edges.before_writing();
  for (size_t i = 0; i < results.size(); ++i) edges.outputs[i].assign(results[i]);
}

}  // namespace

Engine::Engine(const std::shared_ptr<const ops::Model>& model, std::vector<Port> inputs,
               std::optional<OpenDevice> device, EngineSettings settings)
    : script_(std::make_shared<const ops::Script>(ops::write_script(*model))),
      inputs_(std::move(inputs)),
      device_(std::move(device)),
      settings_(std::move(settings)),
      segments_(*script_, device_, settings_) {}

void Engine::set_start(const Call& call) {
  const bool is_usual = start_.bucket && call.overridden.empty();
  if (is_usual && std::ranges::equal(call.inputs, start_.shapes, {}, &Operand::shape)) return;
  std::vector<Port> extended;
  if (!call.overridden.empty()) extended = concatenated(inputs_, call.overridden);
  const std::vector<Port>& ports = extended.empty() ? inputs_ : extended;
  std::vector<Shape> shapes = map_each(call.inputs, [](const Operand& in) { return in.shape; });
  Bucket bucket = find_bucket(ports, shapes, settings_.links, !device_);
  if (!is_usual || bucket.key != start_.bucket) {
    start_.point = ops::starting_point(ports, bucket.example.shapes);
    start_.key = start_.point.fingerprint();
  }
  start_.bucket = extended.empty() ? std::optional(bucket.key) : std::nullopt;
  start_.shapes = std::move(shapes);
  start_.sizes = std::move(bucket.example.sizes);
}

bool Engine::warm_up(std::span<const Call> calls, bool was_asked) {
  segments_.reserve_more(calls.size());
  try {
    for (const Call& call : calls) {
      set_start(call);
      Contents none(call.inputs, false);
      const Entry entry = {start_.point, start_.key, start_.sizes, call.inputs, none, call};
      const Segment& segment = *with_room([&] { return &segments_.find(entry); });
      // The first of several segments says too little about a run, unless the user asked for it.
      if (runs_ > 0 || !(was_asked || segment.is_last())) continue;
      last_run_.emplace();
      if (segment.program) last_run_->push_back({segment.program, start_.sizes});
    }
  } catch (const ops::NeedsInputContents&) {
    return false;
  }
  return true;
}

bool Engine::free_memory() {
  if (!device_ || !device_->budget) return false;
  const int64_t room = device_->budget->room();
  segments_.clear();
  pool_ = {};
  last_run_.reset();
  this_run_.clear();
  return device_->budget->room() > room;
}

Segment& Engine::find_segment(const Entry& entry) {
  try {
    return segments_.find(entry);
  } catch (const ModelError& error) {
    if (entry.call.inputs.empty()) throw;
    // The model has something open, so it is as likely that the caller filled it in wrongly.
    std::vector<std::string> given;
    for (const Port& port : concatenated(inputs_, entry.call.overridden)) {
      const Shape& shape = entry.call.inputs[given.size()].shape;
      given.push_back(message("'{}' {} for {}", port.name, shape, ops::describe(port)));
    }
    fail<InputError>("the inputs do not fit the model: {}. Given: {}", error.what(),
                     join(given, "; "));
  }
}

/// With the memory that it will be written to.
Operand Engine::make_output(const Segment& segment, size_t output, const Entry& entry,
                            const Sizes& sizes) {
  const ir::ValueId id = segment.graph().outputs[output];
  const ir::Value& value = segment.graph().values[id];
  Operand result = {segment.output_types[output], ir::evaluate_shape(value.type.shape, sizes)};
  Order handed_on;
  if (const auto& next = segment.lowered.next;
      next && device_ && value.capacity_bytes() > max_handed_by_host &&
      !is_piled(*script_, *next, entry.inputs.size() + output))
    handed_on.route = Route::device;
  const Order& order = segment.is_last() ? entry.call.orders[output] : handed_on;
  require_fit(order.encoding, result.dtype, result.shape.size(), value.name);
  result.encoding = order.encoding;
  if (order.place) {
    result.backing = order.place(result, contains(segment.appended, id));
  } else if (order.route == Route::device) {
    result.backing = pool_.lend(device_, std::max(value.capacity_bytes(), result.tenant().bytes));
  } else if (order.route == Route::host && segment.program) {
    result.host = arrays_.lend(result.stored_dtype(), result.stored_shape());
  }
  return result;
}

/// With `prepared`, puts the commands there and does not run them.
std::vector<Operand> Engine::execute(Segment& segment, const Entry& entry, Sizes& sizes,
                                     Prepared* prepared) {
  const ops::Assumptions& assumed = segment.lowered.assumptions;
  sizes = assumed.bind(std::move(sizes), entry.contents.mentioned_by(assumed));
  const ir::Graph& graph = segment.graph();
  const std::vector<size_t>& reads = segment.lowered.reads;
  std::vector<Operand> made;
  while (reads.size() + made.size() < graph.inputs.size())
    made.push_back(Operand::of(random_state(settings_.seed, draws_ + made.size())));
  std::vector<Operand> outputs;
  outputs.reserve(graph.outputs.size());
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    outputs.push_back(make_output(segment, i, entry, sizes));

  Program::Edges edges = {map_each(reads, [&](size_t i) { return &entry.inputs[i]; }), outputs};
  for (const Operand& input : made) edges.inputs.push_back(&input);
  if (segment.is_last()) edges.before_writing = entry.call.before_writing;
  if (prepared != nullptr) {
    if (segment.program) *prepared = segment.program->prepare(edges, sizes);
  } else if (segment.program) {
    segment.program->run(edges, sizes);
  } else if (!outputs.empty()) {
    run_on_reference(graph, edges, sizes);
  }
  draws_ += made.size();
  note_use(segment, sizes);
  return outputs;
}

void Engine::note_use(Segment& segment, const Sizes& sizes) {
  if (std::exchange(segment.last_used, runs_) != runs_) {
    require<InputError>(++segments_in_run_ <= max_segments_in_run,
                        "a loop has not ended within the {} programs that a run may compile",
                        max_segments_in_run);
    segments_.reserve_segments(segments_in_run_);
  }
  if (!segment.program) return;
  const auto use = std::ranges::find(this_run_, segment.program, &Use::program);
  if (use != this_run_.end()) {
    *use = {segment.program, sizes, use->times + 1};
  } else if (this_run_.size() < Segments::max_programs) {
    this_run_.push_back({segment.program, sizes});
  }
}

void Engine::begin_run(const Call& call) {
  set_start(call);
  ++runs_;
  this_run_.clear();
  segments_in_run_ = 0;
  pool_.begin_run();
  arrays_.begin_run();
}

std::vector<Operand> Engine::run(const Call& call) {
  begin_run(call);
  Sizes sizes = start_.sizes;
  std::vector<Operand> outputs;
  const auto step = [&](const ops::Point& point, const Fingerprint& key,
                        std::span<const Operand> inputs) -> const std::optional<ops::Point>& {
    Contents contents(inputs, true);
    const Entry entry = {point, key, sizes, inputs, contents, call};
    return *with_room([&] {
      Segment& segment = find_segment(entry);
      outputs = execute(segment, entry, sizes);
      return &segment.lowered.next;
    });
  };
  std::optional<ops::Point> next = step(start_.point, start_.key, call.inputs);
  LoopDriver loops(*script_, !device_);
  for (std::vector<Operand> data = next ? call.inputs : std::vector<Operand>(); next;) {
    check_interruption();
    data = concatenated(std::move(data), std::exchange(outputs, {}));
    loops.visit(*next, data, sizes);
    data = data_of(*next, data);
    next = step(*next, next->fingerprint(), data);
  }
  last_run_ = std::move(this_run_);
  return outputs;
}

Prepared Engine::prepare(const Call& call) {
  begin_run(call);
  Sizes sizes = start_.sizes;
  // A Tensor's contents may not be there until the commands run.
  Contents contents(call.inputs, false);
  const Entry entry = {start_.point, start_.key, sizes, call.inputs, contents, call};
  Segment* segment = nullptr;
  try {
    segment = &find_segment(entry);
  } catch (const ops::NeedsInputContents&) {
    segment = nullptr;
  }
  require<UnsupportedError>(segment != nullptr && segment->is_last(),
                            "this model's shapes or branches depend on its data, so the host has a "
                            "part in each run, and none can be recorded");
  Prepared prepared;
  execute(*segment, entry, sizes, &prepared);
  prepared.owners.push_back(segment->program);
  last_run_ = std::move(this_run_);
  return prepared;
}

const std::vector<Engine::Use>& Engine::last_run() const {
  require<InputError>(device_.has_value(),
                      "the cpu device is a reference: it has no kernels to explain or to time");
  if (!last_run_)
    fail<InputError>("this model's shapes or branches are not fixed, so run it once first");
  return *last_run_;
}

}  // namespace pumice::runtime
