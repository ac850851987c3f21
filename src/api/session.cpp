#include "pumice/session.h"

#include "api/dims.h"
#include "api/request.h"
#include "api/session_access.h"
#include "api/worker.h"
#include "base/error.h"
#include "base/interruption.h"
#include "base/lists.h"
#include "base/transfers.h"
#include "runtime/report.h"

namespace pumice {
namespace {

/// The caller may change its arrays as soon as run_async returns.
Inputs with_own_arrays(Inputs inputs) {
  for (auto& [name, data] : inputs) {
    if (const auto* array = std::get_if<Array>(&data)) data = copy_of(*array);
  }
  return inputs;
}

}  // namespace

struct Session::State {
  explicit State(std::shared_ptr<Loaded> shared) : loaded(std::move(shared)), kept(loaded->state) {}

  /// The state advances last, so that no run that fails has changed it.
  std::vector<Data> run(Request& request, const Worker::Commit& commit) {
    runtime::Call call = request.begin();
    if (request.has_targets()) call.before_writing = commit;
    const std::vector<runtime::Operand> outputs = loaded->run(call, kept);
    if (!loaded->interface.links.empty()) check_interruption_now();
    if (commit) commit();
    std::vector<Data> results = request.finish(outputs);
    kept.advance(outputs);
    return results;
  }

  /// Calls `action` after the runs so far, with nothing else using the engine or the state.
  template <class Action>
  auto in_turn(const Action& action) {
    const runtime::Turn in_session(usage);
    const runtime::Turn at_engine(loaded->usage);
    return action();
  }

  runtime::Engine& engine_after_a_run() const {
    require<InputError>(loaded->has_run, "there is no run to replay: run the model first");
    return loaded->engine;
  }

  std::shared_ptr<Loaded> loaded;
  runtime::Usage usage;
  runtime::State kept;
  Worker worker;  // last, since its jobs use the rest
};

Session::Session(const Graph& graph, const Options& options) {
  const AtWork loading;
  state_ = std::make_unique<State>(std::make_shared<Loaded>(graph, options));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;

Session& Session::operator=(Session&& other) noexcept {
  const Session old(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Session::~Session() {
  if (!state_) return;
  const AtWork closing;
  if (state_->usage.is_inherited() || is_exiting()) abandon(std::move(state_));
  state_.reset();
}

Session Session::clone() const {
  state_->usage.require_here();
  return Session(std::make_unique<State>(state_->loaded));
}

const std::vector<Port>& Session::inputs() const { return state_->loaded->interface.shown_inputs; }
const std::vector<Port>& Session::outputs() const {
  return state_->loaded->interface.shown_outputs;
}
const DeviceInfo& Session::device() const { return state_->loaded->device_info; }

std::vector<Array> Session::run(const Feeds& feeds) {
  return map_each(run(Inputs(feeds.begin(), feeds.end()), {}),
                  [](const Data& output) { return std::get<Array>(output); });
}

std::vector<Data> Session::run(const Inputs& inputs, const Fetch& fetch) {
  Request request(*state_->loaded, state_->usage, inputs, fetch);
  return state_->run(request, nullptr);
}

Pending Session::run_async(const Inputs& inputs, const Fetch& fetch) {
  state_->usage.require_here();
  const Inputs own = with_own_arrays(inputs);
  return state_->worker.add([&]() -> Worker::Job {
    const auto request = std::make_shared<Request>(*state_->loaded, state_->usage, own, fetch);
    return [state = state_.get(), request](const Worker::Commit& commit) {
      return state->run(*request, commit);
    };
  });
}

runtime::Prepared SessionAccess::prepare(Session& session, const Inputs& inputs,
                                         const std::map<std::string, Tensor>& into) {
  const std::shared_ptr<Loaded>& loaded = session.state_->loaded;
  require<UnsupportedError>(loaded->interface.links.empty(), "a run with state cannot be recorded");
  Fetch fetch = {.into = into};
  for (const auto& [name, tensor] : into) fetch.outputs.push_back(name);
  Request request(*loaded, session.state_->usage, inputs, fetch);
  const runtime::Call call = request.begin();
  const runtime::Turn turn(loaded->usage);
  runtime::Prepared prepared = loaded->engine.prepare(call);
  request.resize_targets();
  prepared.owners.push_back(loaded);
  return prepared;
}

void Session::reset_state() {
  state_->in_turn([&] { state_->kept.reset(); });
}

void Session::truncate_state(int64_t length) {
  state_->in_turn([&] { state_->kept.truncate(length); });
}

void Session::warm_up(const std::map<std::string, SizeRange>& ranges) {
  Loaded& loaded = *state_->loaded;
  require<InputError>(
      loaded.warm_up(shapes_in_ranges(loaded.interface.ports, ranges, loaded.interface.links),
                     true),
      "this model's shapes depend on its inputs' values, so only a run compiles it");
}

Explanation Session::explain() {
  return state_->in_turn([&] { return runtime::explain(state_->loaded->engine); });
}

std::vector<KernelSource> Session::kernel_sources() {
  return state_->in_turn([&] { return runtime::kernel_sources(state_->loaded->engine); });
}

DeviceTime Session::time_on_device(int runs) {
  return state_->in_turn(
      [&] { return runtime::time_on_device(state_->engine_after_a_run(), runs); });
}

std::vector<KernelTime> Session::profile(int runs) {
  return state_->in_turn([&] { return runtime::profile(state_->engine_after_a_run(), runs); });
}

}  // namespace pumice
