#include "commands.h"
#include "json.h"
#include "progress.h"
#include "setup.h"
#include "text.h"
#include "timing.h"

namespace pumice::cli {

Status compile(const Arguments& arguments) {
  const Stopwatch watch;
  Session session = open_session(arguments);
  require_kernels(session);
  with_progress("compiling", [&] { session.warm_up(arguments.ranges); });
  const double ms = watch.ms();
  const int64_t pipelines = session.explain().pipelines;

  if (arguments.json) {
    print_json({{"device", session.device().name}, {"pipelines", pipelines}, {"compile_ms", ms}});
  } else {
    print_table("<<", {{"device", session.device().name},
                       {"pipelines", std::to_string(pipelines)},
                       {"time", fmt::format("{:.0f} ms", ms)}});
  }
  return Status::success;
}

}  // namespace pumice::cli
