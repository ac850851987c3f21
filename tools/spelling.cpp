#include "spelling.h"

#include <algorithm>
#include <numeric>

namespace pumice::cli {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    const std::vector<size_t> two_above = above;
    above = row;
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& known) {
  std::optional<std::string> best;
  size_t too_far = std::min<size_t>(word.size() / 3, 2) + 1;
  for (const std::string& candidate : known) {
    if (candidate.size() >= word.size() + too_far) continue;
    if (const size_t distance = edit_distance(word, candidate); distance < too_far) {
      best = candidate;
      too_far = distance;
    }
  }
  return best;
}

}  // namespace pumice::cli
