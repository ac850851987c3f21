// Signs of life during long work.
#pragma once

#include <future>
#include <string>
#include <thread>

namespace pumice::cli {

/// While it lives, says on standard error what is being done and for how long: each second on a
/// terminal, and every ten in a log. Quick work stays silent.
class Progress {
 public:
  explicit Progress(const std::string& activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  std::promise<void> finished_;
  std::thread reporter_;
};

template <class Work>
auto with_progress(const std::string& activity, const Work& work) {
  const Progress progress(activity);
  return work();
}

}  // namespace pumice::cli
