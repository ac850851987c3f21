#include "progress.h"

#include <chrono>

#include "text.h"

namespace pumice::cli {
namespace {

void report(const std::string& activity, const std::future<void>& finished) {
  const bool in_place = has_status_line();
  const std::chrono::seconds interval(in_place ? 1 : 10);
  for (auto spent = interval; finished.wait_for(interval) != std::future_status::ready;
       spent += interval) {
    const std::string status = fmt::format("{}, {} s so far", activity, spent.count());
    if (in_place) {
      show_status("pumice: " + status);
    } else {
      tell(status);
    }
  }
  show_status("");
}

}  // namespace

Progress::Progress(const std::string& activity)
    : reporter_(report, activity, finished_.get_future()) {}

Progress::~Progress() {
  finished_.set_value();
  reporter_.join();
}

}  // namespace pumice::cli
