// Host memory for a run's outputs, which the next runs use again once the caller lets go of it.
// Fresh pages cost more to fault in than to fill.
#pragma once

#include <memory>

#include "pumice/array.h"

namespace pumice {

/// It keeps no more than one run borrowed. Its arrays may outlive it, and end on any thread.
class ArrayPool {
 public:
  ArrayPool();

  void begin_run();
  /// Its elements are unspecified.
  Array lend(DType dtype, Shape shape);

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace pumice
