#pragma once

#include <vector>

#include "ir/primitives.h"

/// The steps of models that suggest replies to short sentences.
namespace foveal::ops {

/// Lower case, with contractions spelled out and punctuation tidied, between "<S>" and "<E>".
Value normalize_sentences(Value x);

/// Every in-order choice of `size` words with at most `most_skipped` between neighbours. With
/// `shorter_too`, each shorter choice follows its own extensions.
Value skip_grams(Value sentence, int64_t size, int64_t most_skipped, bool shorter_too);

/// An int32 id and a float32 weight for each n-gram.
std::vector<Value> ngram_features(Value ngrams);

/// The `count` best int32 labels and their float32 totals. Each of the rising `keys` has a row of
/// `labels` and of `weights`, and each of the `ids` that is a key adds its row's share.
std::vector<Value> predict_labels(Value ids, Value keys, Value labels, Value weights, int64_t count,
                                  double threshold);

/// bool [H, B]: for each of the float32 `salts` [H, B], the sign of the weighted sum of the hashes
/// of the salt with each row of `features`. `weights` is optional.
Value hashed_signs(Value salts, Value features, Value weights);

}  // namespace foveal::ops
