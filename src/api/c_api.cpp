#include "pumice/c_api.h"

#include <charconv>
#include <deque>
#include <new>

#include "base/error.h"
#include "pumice/session.h"

namespace pumice {
namespace {

/// Tensors as C sees them, with the memory that they point to.
class TensorList {
 public:
  TensorList() = default;

  explicit TensorList(const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      Shape shape;
      for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>())) {
        shape.push_back(axis.size.value_or(-1));
      }
      pumice_tensor& tensor = add(port, port.dtype ? to_string(*port.dtype) : "", shape);
      if (!port.shape) tensor.rank = -1;
    }
  }

  TensorList(const std::vector<Port>& ports, std::vector<Array> arrays)
      : arrays_(std::move(arrays)) {
    for (size_t i = 0; i < ports.size(); ++i) {
      add(ports[i], to_string(arrays_[i].dtype()), arrays_[i].shape()).data = arrays_[i].data();
    }
  }

  const pumice_tensor* data() const { return tensors_.data(); }
  size_t size() const { return tensors_.size(); }

 private:
  pumice_tensor& add(const Port& port, const std::string& dtype, const Shape& shape) {
    tensors_.push_back({.name = texts_.emplace_back(port.name).c_str(),
                        .dtype = texts_.emplace_back(dtype).c_str(),
                        .rank = static_cast<int32_t>(shape.size()),
                        .shape = shapes_.emplace_back(shape).data()});
    return tensors_.back();
  }

  std::vector<Array> arrays_;
  std::deque<std::string> texts_;  // A deque never moves its items.
  std::deque<Shape> shapes_;
  std::vector<pumice_tensor> tensors_;
};

std::string& last_error() {
  thread_local std::string error;
  return error;
}

template <class E>
bool is(const std::exception& error) {
  return dynamic_cast<const E*>(&error) != nullptr;
}

template <class Work>
pumice_status guarded(const Work& work) {
  try {
    work();
    return PUMICE_OK;
  } catch (const std::exception& error) {
    last_error() = error.what();
    if (is<ModelError>(error)) return PUMICE_MODEL_ERROR;
    if (is<UnsupportedError>(error)) return PUMICE_UNSUPPORTED;
    if (is<LayoutError>(error)) return PUMICE_LAYOUT_ERROR;
    if (is<InputError>(error)) return PUMICE_INPUT_ERROR;
    if (is<DeviceError>(error)) return PUMICE_DEVICE_ERROR;
    if (is<OutOfMemoryError>(error) || is<std::bad_alloc>(error)) return PUMICE_OUT_OF_MEMORY;
    return PUMICE_OTHER_ERROR;
  }
}

void set_dim(Options& options, std::string_view entry) {
  const size_t equals = entry.rfind('=');
  const char* end = entry.data() + entry.size();
  int64_t size = 0;
  const auto parsed = std::from_chars(entry.data() + (equals + 1), end, size);
  require<InputError>(
      equals != std::string_view::npos && parsed.ec == std::errc() && parsed.ptr == end,
      "the option dim takes NAME=SIZE, such as batch=8, not '{}'", entry);
  options.dims[std::string(entry.substr(0, equals))] = size;
}

void set_option(Options& options, std::string_view option) {
  const std::string_view value = option.substr(option.find('=') + 1);
  if (option.starts_with("device=")) {
    options.device = value;
  } else if (option.starts_with("cache_dir=")) {
    options.cache_dir = value;
  } else if (option.starts_with("dim=")) {
    set_dim(options, value);
  } else if (option == "precision=model" || option == "precision=fp16") {
    options.precision = value == "fp16" ? Precision::fp16 : Precision::model;
  } else if (option == "weights=int8" || option == "weights=int4") {
    options.weights = value == "int8" ? Weights::int8 : Weights::int4;
  } else {
    require<InputError>(option == "weights=model", "there is no option '{}'", option);
  }
}

Array view_of(const pumice_tensor& input) {
  require<InputError>(
      input.dtype != nullptr && input.rank >= 0 && (input.shape != nullptr || input.rank == 0),
      "input '{}' needs a dtype, a rank and a shape", input.name);
  return Array::view(parse_dtype(input.dtype), {input.shape, input.shape + input.rank}, input.data);
}

}  // namespace
}  // namespace pumice

struct pumice_session {  // NOLINT(readability-identifier-naming)
  pumice::Session session;
  pumice::TensorList inputs{session.inputs()};
  pumice::TensorList outputs{session.outputs()};
  pumice::TensorList results;
};

pumice_status pumice_load(const char* path, const char* const* options, pumice_session** session) {
  return pumice::guarded([&] {
    pumice::require<pumice::InputError>(path != nullptr && session != nullptr,
                                        "pumice_load needs a path, and a place for the session");
    *session = nullptr;
    pumice::Options parsed;
    for (; options != nullptr && *options != nullptr; ++options)
      pumice::set_option(parsed, *options);
    *session = new pumice_session{pumice::Session(pumice::load_onnx(path), parsed)};
  });
}

void pumice_free(pumice_session* session) { delete session; }

const char* pumice_device_name(const pumice_session* session) {
  return session->session.device().name.c_str();
}

const pumice_tensor* pumice_inputs(const pumice_session* session, size_t* count) {
  *count = session->inputs.size();
  return session->inputs.data();
}

const pumice_tensor* pumice_outputs(const pumice_session* session, size_t* count) {
  *count = session->outputs.size();
  return session->outputs.data();
}

pumice_status pumice_run(pumice_session* session, const pumice_tensor* inputs, size_t input_count,
                         const pumice_tensor** outputs) {
  using pumice::InputError;
  using pumice::require;
  return pumice::guarded([&] {
    require<InputError>(
        session != nullptr && outputs != nullptr && (inputs != nullptr || input_count == 0),
        "pumice_run needs a session, its inputs, and a place for the outputs");
    pumice::Feeds feeds;
    for (const pumice_tensor& input : std::span(inputs, input_count)) {
      require<InputError>(input.name != nullptr, "an input has no name");
      require<InputError>(feeds.emplace(input.name, pumice::view_of(input)).second,
                          "input '{}' is given twice", input.name);
    }
    std::vector<pumice::Array> arrays = session->session.run(feeds);
    session->results = {session->session.outputs(), std::move(arrays)};
    *outputs = session->results.data();
  });
}

const char* pumice_last_error() { return pumice::last_error().c_str(); }
