#include "runtime/segments.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/verify.h"
#include "ops/script.h"
#include "passes/append_in_place.h"

namespace pumice::runtime {
namespace {

/// Each holds its activations. Enough for every length to 4096 at a few batch sizes.
constexpr size_t programs_per_segment = 48;

std::vector<Array> constants_of(const ops::Point& point) {
  std::vector<Array> constants;
  for (const ops::Point::Value& value : point.values) {
    for (const ops::Carried& tensor : value.tensors) {
      if (tensor.kind == ops::Carried::Kind::constant) constants.push_back(tensor.array);
    }
  }
  return constants;
}

/// The place of a link's input among the segment's, or their number if it did not get this far.
size_t place_of_past(const Entry& entry, const Link& link) {
  if (entry.inputs.data() == entry.call.inputs.data()) return link.input;
  const std::shared_ptr<Backing>& past = entry.call.inputs[link.input].backing;
  return std::ranges::find(entry.inputs, past, &Operand::backing) - entry.inputs.begin();
}

void encode_edges(ops::Lowered& lowered, const Entry& entry) {
  ir::Graph& graph = lowered.graph;
  for (size_t i = 0; i < lowered.reads.size(); ++i)
    encode_edge(graph, graph.inputs[i], entry.inputs[lowered.reads[i]].encoding);
  for (size_t i = 0; i < graph.outputs.size() && !lowered.next; ++i)
    encode_edge(graph, graph.outputs[i], entry.call.orders[i].encoding);
}

std::vector<passes::Append> possible_appends(const ops::Lowered& lowered, const Entry& entry,
                                             std::span<const Link> links) {
  std::vector<passes::Append> appends;
  for (const Link& link : links) {
    const auto read = std::ranges::find(lowered.reads, place_of_past(entry, link));
    if (lowered.next || link.axis < 0 || read == lowered.reads.end()) continue;
    appends.push_back({lowered.graph.inputs[read - lowered.reads.begin()],
                       lowered.graph.outputs[link.output], link.axis});
  }
  return appends;
}

}  // namespace

Segments::Segments(const ops::Script& script, const std::optional<OpenDevice>& device,
                   const EngineSettings& settings)
    : script_(script), device_(device), settings_(settings), capacity_(programs_per_segment) {
  if (device_) weights_.emplace(*device_, kernels_.emplace(*device_, settings_.cache));
}

void Segments::reserve_segments(size_t count) {
  capacity_ = std::clamp(count * programs_per_segment, capacity_, max_programs);
}

void Segments::reserve_more(size_t count) {
  capacity_ = std::clamp(segments_.size() + count, capacity_, max_programs);
}

Fingerprint Segments::key_of(const Entry& entry) const {
  Fingerprint key = entry.point_key;
  if (!device_) return key;
  for (const Operand& input : entry.inputs) key.add(input.encoding);
  for (const Order& order : entry.call.orders) key.add(order.encoding);
  for (const Link& link : settings_.links) key.add(place_of_past(entry, link));
  return key;
}

Segment& Segments::find(const Entry& entry) {
  const Fingerprint key = key_of(entry);
  const auto found = std::ranges::find_if(segments_, [&](const Segment& segment) {
    const ops::Assumptions& assumed = segment.lowered.assumptions;
    return segment.key == key &&
           assumed.hold_for(entry.sizes, entry.contents.mentioned_by(assumed));
  });
  if (found != segments_.end()) {
    segments_.splice(segments_.begin(), segments_, found);
  } else {
    segments_.push_front(compile(entry, key));
    if (segments_.size() > capacity_) segments_.pop_back();
  }
  return segments_.front();
}

/// Few models need their inputs' contents, so those on the device stay there unless it asks.
ops::Lowered Segments::lower(const Entry& entry) const {
  const auto lower_with = [&](std::span<const Array> inputs) {
    return ops::lower(script_, entry.point,
                      {.sizes = entry.sizes, .inputs = inputs, .is_exact = !device_},
                      settings_.keep_fp32);
  };
  try {
    return lower_with(entry.contents.are_at_hand() ? entry.contents.all()
                                                   : std::span<const Array>());
  } catch (const ops::NeedsInputContents&) {
    return lower_with(entry.contents.all());
  }
}

Segment Segments::compile(const Entry& entry, const Fingerprint& key) {
  Segment segment = {key, constants_of(entry.point), lower(entry)};
  ir::Graph& graph = segment.lowered.graph;
  segment.output_types =
      map_each(graph.outputs, [&](ir::ValueId id) { return graph.values[id].type.dtype; });
  // A segment that only moves to the head of a loop computes nothing.
  if (!device_ || graph.outputs.empty()) {
    ir::verify(graph);
    return segment;
  }
  encode_edges(segment.lowered, entry);
  const std::vector<passes::Append> appends =
      passes::split_off_rows(graph, possible_appends(segment.lowered, entry, settings_.links));
  passes::optimize(graph, device_->target, settings_.passes);
  segment.appended = passes::append_in_place(graph, appends);
  if (!appends.empty()) ir::verify(graph);
  segment.program = std::make_shared<Program>(std::move(graph), segment.lowered.variables, *device_,
                                              kernels_.value(), weights_.value(), settings_.tune);
  return segment;
}

}  // namespace pumice::runtime
