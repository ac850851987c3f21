#include "ops/signatures.h"

#include <array>

#include "base/lists.h"
#include "ops/call.h"

namespace pumice::ops {
namespace {

/// Lists of words. Element-wise operators need no row: their registrations say the same.
struct Row {
  std::string_view types;
  std::string_view inputs;
  std::string_view attributes = {};
  size_t outputs = 1;
};

constexpr auto rows = std::to_array<Row>({
    {"AffineGrid", "theta size:i", "align_corners:i"},
    {"ArgMax ArgMin", "X", "axis:i keepdims:i select_last_index:i"},
    {"Attention", "Q:T K:T V attn_mask past_key:T past_value nonpad_kv_seqlen:i",
     "is_causal:i kv_num_heads:i left_window_size:i q_num_heads:i qk_matmul_output_mode:i "
     "right_window_size:i scale:f softcap:f softmax_precision:d"},
    {"AveragePool", "X",
     "auto_pad:s ceil_mode:i count_include_pad:i dilations:I kernel_shape:I pads:I strides:I"},
    {"BatchNormalization", "X:T scale:T B:T input_mean:T input_var:T",
     "epsilon:f momentum:f training_mode:i"},
    {"Bernoulli", "X", "dtype:d seed:f"},
    {"BitCast", "X", "to:d"},
    {"BlackmanWindow HannWindow", "size:i", "output_datatype:d periodic:i"},
    {"Cast", "X", "round_mode:s saturate:i to:d"},
    {"CastLike", "input target_type", "round_mode:s saturate:i"},
    {"CausalConvWithState", "input:T weight:T bias:T past_state:T", "activation:s dilation:i", 2},
    {"CenterCropPad", "input_data shape:i", "axes:I"},
    {"Clip", "input:T min:T max:T"},
    {"Col2Im", "input image_shape:i block_shape:i", "dilations:I pads:I strides:I"},
    {"Compress", "input condition:b", "axis:i"},
    {"Concat", "X:T ...", "axis:i"},
    {"ConcatFromSequence", "X", "axis:i new_axis:i"},
    {"Constant", "", "value:t value_float:f value_floats:F value_int:i value_ints:I"},
    {"ConstantOfShape", "shape:i", "value:t"},
    {"Conv", "X:T W:T B:T", "auto_pad:s dilations:I group:i kernel_shape:I pads:I strides:I"},
    {"ConvInteger", "x:T w x_zero_point:T w_zero_point",
     "auto_pad:s dilations:I group:i kernel_shape:I pads:I strides:I"},
    {"ConvTranspose", "X:T W:T B:T",
     "auto_pad:s dilations:I group:i kernel_shape:I output_padding:I output_shape:I pads:I "
     "strides:I"},
    {"CumProd CumSum", "x axis:i", "exclusive:i reverse:i"},
    {"DFT", "input dft_length:i axis:i", "inverse:i onesided:i"},
    {"DeformConv", "X:T W:T offset:T B:T mask:T",
     "dilations:I group:i kernel_shape:I offset_group:i pads:I strides:I"},
    {"DepthToSpace SpaceToDepth", "X", "blocksize:i mode:s"},
    {"DequantizeLinear", "x:T x_scale:f x_zero_point:T", "axis:i block_size:i output_dtype:d"},
    {"DequantizePacked", "X", "format:s output_dtype:d shape:I"},
    {"Det GlobalAveragePool GlobalMaxPool Identity NonZero Optional OptionalGetElement "
     "OptionalHasElement SequenceLength Size",
     "X"},
    {"Dropout", "data ratio:f training_mode:b", "seed:i"},
    {"DynamicQuantizeLinear", "X:f", "", 3},
    {"Einsum", "X:T ...", "equation:s"},
    {"Expand", "input shape:i"},
    {"EyeLike", "X", "dtype:d k:i"},
    {"Flatten Hardmax LogCumSumExp LogSoftmax Softmax", "X", "axis:i"},
    {"GRU", "X:T W:T R:T B:T sequence_lens initial_h:T",
     "activation_alpha:F activation_beta:F activations:S clip:f direction:s hidden_size:i layout:i "
     "linear_before_reset:i"},
    {"Gather GatherElements", "data indices:i", "axis:i"},
    {"GatherND", "data indices:i", "batch_dims:i"},
    {"Gemm", "A:T B:T C:T", "alpha:f beta:f transA:i transB:i"},
    {"GlobalLpPool", "X", "p:i"},
    {"GridSample", "X grid", "align_corners:i mode:s padding_mode:s"},
    {"GroupNormalization", "X:T scale:T bias:T", "epsilon:f num_groups:i stash_type:d"},
    {"GroupedMatMul", "input:T weights:T group_indices:i bias:T", "transB:i"},
    {"HammingWindow", "size:i", "alpha:f beta:f output_datatype:d periodic:i"},
    {"If", "cond:b", "else_branch:g then_branch:g"},
    {"InstanceNormalization", "input:T scale:T B:T", "epsilon:f"},
    {"LRN", "X", "alpha:f beta:f bias:f size:i"},
    {"LSTM", "X:T W:T R:T B:T sequence_lens initial_h:T initial_c:T P:T",
     "activation_alpha:F activation_beta:F activations:S clip:f direction:s hidden_size:i "
     "input_forget:i layout:i"},
    {"LayerNormalization", "X:T Scale:T B:T", "axis:i epsilon:f stash_type:d"},
    {"LinearAttention", "query:T key:T value:T past_state decay:T beta:T",
     "chunk_size:i kv_num_heads:i q_num_heads:i scale:f update_rule:s v_num_heads:i", 2},
    {"Loop", "M:i cond:b v_initial ...", "body:g"},
    {"LpNormalization", "X", "axis:i p:i"},
    {"LpPool", "X", "auto_pad:s ceil_mode:i dilations:I kernel_shape:I p:i pads:I strides:I"},
    {"MatMul", "A:T B:T"},
    {"MatMulInteger", "A:T B a_zero_point:T b_zero_point"},
    {"MaxPool", "X",
     "auto_pad:s ceil_mode:i dilations:I kernel_shape:I pads:I storage_order:i strides:I"},
    {"MaxRoiPool", "X:T rois:T", "pooled_shape:I spatial_scale:f"},
    {"MaxUnpool", "X I:i output_shape:i", "kernel_shape:I pads:I strides:I"},
    {"MeanVarianceNormalization", "X", "axes:I epsilon:f"},
    {"MelWeightMatrix",
     "num_mel_bins:T dft_length:T sample_rate:T lower_edge_hertz upper_edge_hertz",
     "output_datatype:d"},
    {"Multinomial", "X", "dtype:d sample_size:i seed:f"},
    {"NegativeLogLikelihoodLoss", "input:T target:i weight:T", "ignore_index:i reduction:s"},
    {"NonMaxSuppression",
     "boxes:f scores:f max_output_boxes_per_class:i iou_threshold:f score_threshold:f",
     "center_point_box:i"},
    {"OneHot", "indices depth values", "axis:i"},
    {"Pack", "X", "axis:i bits:i group_size:i output_type:d radix:i"},
    {"Pad", "data:T pads:i constant_value:T axes:i", "mode:s"},
    {"QLinearConv",
     "x:T x_scale:f x_zero_point:T w w_scale:f w_zero_point y_scale:f y_zero_point B",
     "auto_pad:s dilations:I group:i kernel_shape:I pads:I strides:I"},
    {"QLinearMatMul", "a:T a_scale a_zero_point:T b b_scale b_zero_point y_scale y_zero_point"},
    {"QuantizeLinear", "x y_scale:f y_zero_point",
     "axis:i block_size:i output_dtype:d precision:d saturate:i"},
    {"RMSNormalization", "X:T scale:T", "axis:i epsilon:f stash_type:d"},
    {"RNN", "X:T W:T R:T B:T sequence_lens initial_h:T",
     "activation_alpha:F activation_beta:F activations:S clip:f direction:s hidden_size:i "
     "layout:i"},
    {"RandomNormal", "", "dtype:d mean:f scale:f seed:f shape:I"},
    {"RandomNormalLike", "X", "dtype:d mean:f scale:f seed:f"},
    {"RandomUniform", "", "dtype:d high:f low:f seed:f shape:I"},
    {"RandomUniformLike", "X", "dtype:d high:f low:f seed:f"},
    {"Range", "start:T limit:T delta:T", "stash_type:d"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     "data axes:i", "keepdims:i noop_with_empty_axes:i"},
    {"Reshape", "data shape:i", "allowzero:i"},
    {"Resize", "X roi:f scales:f sizes:i",
     "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i "
     "extrapolation_value:f keep_aspect_ratio_policy:s mode:s nearest_mode:s"},
    {"ReverseSequence", "input sequence_lens:i", "batch_axis:i time_axis:i"},
    {"RoiAlign", "X:T rois:T batch_indices:i",
     "coordinate_transformation_mode:s mode:s output_height:i output_width:i sampling_ratio:i "
     "spatial_scale:f"},
    {"RotaryEmbedding", "X:T cos_cache:T sin_cache:T position_ids:i",
     "interleaved:i num_heads:i rotary_embedding_dim:i"},
    {"STFT", "signal:T frame_step:i window:T frame_length:i", "onesided:i"},
    {"Scan", "X ...",
     "body:g num_scan_inputs:i scan_input_axes:I scan_input_directions:I scan_output_axes:I "
     "scan_output_directions:I"},
    {"ScatterElements", "data:T indices:i updates:T", "axis:i reduction:s"},
    {"ScatterND", "data:T indices:i updates:T", "reduction:s"},
    {"SequenceAt SequenceErase", "input_sequence position:i"},
    {"SequenceConstruct", "X:T ..."},
    {"SequenceEmpty", "", "dtype:d"},
    {"SequenceInsert", "input_sequence tensor position:i"},
    {"SequenceMap", "input_sequence additional_inputs ...", "body:g"},
    {"Shape", "X", "end:i start:i"},
    {"Slice", "data starts:i ends:i axes:i steps:i"},
    {"SoftmaxCrossEntropyLoss", "scores:T labels:i weights:T", "ignore_index:i reduction:s"},
    {"Split", "input split:i", "axis:i num_outputs:i"},
    {"SplitToSequence", "input split:i", "axis:i keepdims:i"},
    {"Squeeze Unsqueeze", "data axes:i"},
    {"TensorScatter", "past_cache:T update:T write_indices:i", "axis:i mode:s"},
    {"TfIdfVectorizer", "X",
     "max_gram_length:i max_skip_count:i min_gram_length:i mode:s ngram_counts:I ngram_indexes:I "
     "pool_int64s:I pool_strings:S weights:F"},
    {"Tile", "input repeats:i"},
    {"TopK", "X K:i", "axis:i largest:i sorted:i", 2},
    {"Transpose", "X", "perm:I"},
    {"Trilu", "input k:i", "upper:i"},
    {"Unique", "X", "axis:i sorted:i"},
    {"Unpack", "X count:i", "axis:i bits:i group_size:i radix:i"},
});

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> all;
  while (!text.empty()) {
    all.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(all.back().size() + 1, text.size()));
  }
  return all;
}

template <class Kind>
std::vector<Signature::Parameter<Kind>> parameters(std::string_view text) {
  return map_each(words(text), [](std::string_view word) {
    const char kind = contains(word, ':') ? word.back() : '.';
    return Signature::Parameter<Kind>{word.substr(0, word.find(':')), static_cast<Kind>(kind)};
  });
}

using Signatures = std::map<std::string_view, Signature>;

Signature parse(const Row& row) {
  Signature signature = {parameters<Signature::Input>(row.inputs), row.inputs.ends_with("..."),
                         parameters<Signature::Attribute>(row.attributes), row.outputs};
  if (signature.is_variadic) signature.inputs.pop_back();
  return signature;
}

Signatures collect_signatures() {
  Signatures all;
  for (const Row& row : rows) {
    for (const std::string_view type : words(row.types)) {
      if (registry().contains(type)) all.emplace(type, parse(row));
    }
  }
  for (const auto& [type, entry] : registry()) {
    if (!entry.elementwise) continue;
    all.emplace(type, parse({type, entry.elementwise->inputs, entry.elementwise->attributes}));
  }
  return all;
}

const Signatures& signatures() {
  static const Signatures& all = *new Signatures(collect_signatures());  // outlives exit
  return all;
}

}  // namespace

const Signature* find_signature(std::string_view type) {
  const auto found = signatures().find(type);
  return found == signatures().end() ? nullptr : &found->second;
}

const Signature& signature_of(std::string_view type) {
  if (const Signature* found = find_signature(type)) return *found;
  for (const auto& [other, signature] : signatures()) {
    require<UnsupportedError>(lowercase(other) != lowercase(type),
                              "there is no operator '{}'; did you mean '{}'?", type, other);
  }
  fail<UnsupportedError>("there is no operator '{}'", type);
}

}  // namespace pumice::ops
