// TfIdfVectorizer, on integers.
#include <algorithm>
#include <map>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

/// An n-gram is matched by one expression, which is as deep as it is long.
constexpr size_t max_gram_length = 256;

/// How often each row of `grams` occurs in each row of `tokens`, with any allowed gap.
Tensor count_grams(Builder& b, const Call& call, const Tensor& tokens, const Tensor& grams) {
  const int64_t length = grams.dim(1).constant();
  const int64_t skips = call.attribute<int64_t>("max_skip_count");
  require(skips >= 0 && skips < INT32_MAX, "max_skip_count is {}, which is out of range", skips);
  const Syms shape = {tokens.dim(0), grams.dim(0)};
  if (length < call.attribute<int64_t>("min_gram_length") ||
      length > call.attribute<int64_t>("max_gram_length")) {
    return filled(b, shape, Expr::number(0, DType::f32));
  }
  const Sym gaps = length == 1 ? 1 : min(skips + 1, tokens.dim(1));
  return b.reduce(ScalarOp::add, shape, {gaps, tokens.dim(1)}, [&](const Index& i, const Index& r) {
    const auto position = [&](int64_t k) { return r[1] + (r[0] + 1) * k; };
    Expr matches = ir::boolean(true);
    for (int64_t k = 0; k < length; ++k) {
      matches = matches & equal(tokens({i[0], position(k)}).cast(DType::i64), grams({i[1], k}));
    }
    return select(ir::within(position(length - 1), tokens.dim(1)), matches.cast(DType::f32), 0);
  });
}

/// The counts of all the pool's n-grams, in its order.
Tensor count_pool(Builder& b, const Call& call, const Tensor& tokens) {
  require<UnsupportedError>(!call.has("pool_strings"), "strings are not supported");
  const auto& pool = call.attribute<Ints>("pool_int64s");
  const Ints bounds = concatenated(call.attribute<Ints>("ngram_counts"), {std::ssize(pool)});
  require(bounds.size() > 1 && bounds[0] >= 0 && std::ranges::is_sorted(bounds),
          "ngram_counts must be rising positions in the pool");
  require<UnsupportedError>(bounds.size() - 1 <= max_gram_length,
                            "n-grams of {} tokens exceed the limit of {}", bounds.size() - 1,
                            max_gram_length);
  Tensors counts;
  for (int64_t length = 1; length < std::ssize(bounds); ++length) {
    const Ints items = sublist(pool, bounds[length - 1], bounds[length]);
    require(std::ssize(items) % length == 0, "{} items do not make {}-grams", items.size(), length);
    counts.push_back(count_grams(b, call, tokens,
                                 b.constant(Array({std::ssize(items) / length, length}, items))));
  }
  return concat(b, counts, 1);
}

/// A row for each feature: the n-grams that count towards it, numbered from 1, and then zeros.
Array grams_by_feature(Builder& b, const Ints& features) {
  require(!features.empty() && std::ranges::min(features) >= 0 &&
              std::ranges::max(features) < INT32_MAX,
          "ngram_indexes is empty or out of range");
  std::map<int64_t, int64_t> used;
  int64_t width = 0;
  for (const int64_t feature : features) width = std::max(width, ++used[feature]);
  Array table = b.new_table(DType::i32, {std::ranges::max(features) + 1, width});
  for (int32_t gram = 0; const int64_t feature : features) {
    write_element(table, feature * width + --used[feature], Scalar::from_integer(++gram));
  }
  return table;
}

/// The counts of the pool's n-grams, as the mode weights them.
Tensor weighted(Builder& b, const Call& call, const Tensor& counts) {
  const std::string mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  std::vector<float> weights(counts.dim(1).constant(), 1);
  if (mode != "TF" && call.has("weights")) {
    const auto& given = call.attribute<std::vector<double>>("weights");
    require(given.size() == weights.size(), "the pool has {} n-grams, but there are {} weights",
            weights.size(), given.size());
    weights.assign(given.begin(), given.end());
  }
  return elementwise(b, {counts, b.constant(Array({std::ssize(weights)}, weights))},
                     [&](const Exprs& e) { return (mode == "IDF" ? min(e[0], 1) : e[0]) * e[1]; });
}

Results lower_tf_idf(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require(is_integer(x.dtype()) && (x.rank() == 1 || x.rank() == 2),
          "the input must be a vector or a matrix of integers");
  const Tensor counts = count_pool(b, call, x.rank() == 1 ? reshape(b, x, {1, x.dim(0)}) : x);
  const auto& features = call.attribute<Ints>("ngram_indexes");
  require(counts.dim(1) == std::ssize(features),
          "the pool has {} n-grams, but ngram_indexes has {}", counts.dim(1), features.size());
  const Tensor grams = b.constant(grams_by_feature(b, features));
  const Tensor scores = weighted(b, call, counts);
  const Tensor y =
      b.reduce(ScalarOp::add, {counts.dim(0), grams.dim(0)}, {grams.dim(1)},
               [&](const Index& i, const Index& r) {
                 const Expr gram = grams({i[1], r[0]}) - 1;
                 return select(gram < 0, 0, scores.at({Expr::index(i[0]), max(gram, 0)}));
               });
  return x.rank() == 1 ? drop_axes(b, y, {0}) : y;
}

}  // namespace

void add_ngrams(Registry& operators) { operators["TfIdfVectorizer"] = lower_tf_idf; }

}  // namespace pumice::ops
