// NumPy's .npy files.
#include "npy.h"

#include "target.h"

void pumice::fuzz::read(std::string_view input) { cli::parse_npy(input); }
