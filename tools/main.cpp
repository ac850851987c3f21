// The pumice command.
#include <csignal>
#include <cstdio>
#include <exception>
#include <variant>

#include "arguments.h"
#include "text.h"

namespace pumice::cli {
namespace {

Status dispatch(int argc, const char* const* argv) {
  const auto parsed = parse_arguments(argc, argv);
  if (const auto* status = std::get_if<Status>(&parsed)) return *status;
  const auto& arguments = std::get<Arguments>(parsed);
  const Status status = arguments.command(arguments);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail("cannot write to standard output");
  }
  return status;
}

}  // namespace
}  // namespace pumice::cli

int main(int argc, char** argv) {
  namespace cli = pumice::cli;
#ifdef SIGXFSZ
  // A limit on the size of files is then an error like a full disk, which is cleaned up after.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
#endif
  try {
    return static_cast<int>(cli::dispatch(argc, argv));
  } catch (const std::exception& error) {
    cli::tell_error(cli::message_for(error));
    return static_cast<int>(cli::status_for(error));
  }
}
