// What --help says after the options.
#pragma once

namespace pumice::cli {

constexpr const char* overview = R"(Examples:
  pumice devices
  pumice run model.onnx -i image=cat.npy -o results
  pumice check model.onnx --precision fp16
  pumice bench model.onnx --precision fp16 --dim batch=8

'pumice COMMAND --help' says more about each command.

Exit status: 0 success, 1 check found a difference,
2 bad usage, model or input, 3 device failure.)";

constexpr const char* about_run =
    R"(Prints a summary of each output. Without -i, the inputs are made up.

Examples:
  pumice run model.onnx -i image=cat.npy -o results
  pumice run model.onnx -i cat.jpg --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225
  pumice run generator.onnx -i inputs.npz -o results --pictures
  pumice run bert.onnx --dim batch=2 --dim seq=128 --seed 7)";

constexpr const char* about_check =
    R"(Runs the test_data_set_* folders beside each model, in order, in one session.
Without them, or with -i, compares with the cpu device, a slow, plain reference.
On a difference, names the first node that differs, and exits with status 1.

Examples:
  pumice check model.onnx --precision fp16
  pumice check models/ --json)";

constexpr const char* about_bench =
    R"(Takes its inputs from -i, or test_data_set_0 beside the model, or makes them up.

Examples:
  pumice bench model.onnx --precision fp16
  pumice bench bert.onnx --dim batch=8 --dim seq=128 --json
  pumice bench model.onnx --pause 50 --keep-warm 1)";

constexpr const char* about_compile =
    R"(Fills the cache, so that a later launch with the same options starts sooner.
Each dynamic dimension of the inputs needs --range or --dim.

Example:
  pumice compile bert.onnx --precision fp16 --dim batch=1 --range seq=1:512)";

constexpr const char* about_profile =
    R"(Each kernel is timed alone, so their sum exceeds the time of a run. Its share of
the roofline is against this device's best, measured on a large copy and product.

Example:
  pumice profile model.onnx --precision fp16 --trace trace.json)";

constexpr const char* about_explain = R"(Examples:
  pumice explain model.onnx --precision fp16
  pumice explain model.onnx --html model.html
  pumice explain model.onnx --dot model.dot --kernels generated)";

}  // namespace pumice::cli
