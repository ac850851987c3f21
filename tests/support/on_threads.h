// Doing the same on several threads.
#pragma once

#include <functional>
#include <future>
#include <vector>

namespace pumice::test {

/// Calls `work(thread)` on so many threads at once, and passes their exceptions on.
inline void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> threads(count);
  for (int i = 0; i < count; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace pumice::test
