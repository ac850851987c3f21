// Runs an ONNX model on zeros, and prints the type and shape of each output.
#include <pumice/pumice.h>

#include <exception>
#include <iostream>

namespace {

/// Dynamic dimensions get the size 1.
pumice::Array zeros_for(const pumice::Port& input) {
  pumice::Shape shape;
  for (const pumice::Dimension& axis : input.shape.value_or(std::vector<pumice::Dimension>())) {
    shape.push_back(axis.size.value_or(1));
  }
  return {input.dtype.value(), shape};
}

void run(const char* path) {
  pumice::Session session(pumice::load_onnx(path));
  pumice::Feeds feeds;
  for (const pumice::Port& input : session.inputs()) feeds[input.name] = zeros_for(input);
  const std::vector<pumice::Array> outputs = session.run(feeds);

  std::cout << "ran on " << session.device().name << "\n";
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::cout << session.outputs()[i].name << ": " << to_string(outputs[i].dtype());
    for (const int64_t size : outputs[i].shape()) std::cout << " " << size;
    std::cout << "\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.onnx\n";
    return 2;
  }
  try {
    run(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
