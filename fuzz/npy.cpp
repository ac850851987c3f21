// NumPy's .npy files, and its archives of them.
#include "npy.h"

#include "npz.h"
#include "target.h"

void pumice::fuzz::read(std::string_view input) {
  if (input.starts_with("PK")) {
    cli::parse_npz(input, "the input");
  } else {
    cli::parse_npy(input);
  }
}
