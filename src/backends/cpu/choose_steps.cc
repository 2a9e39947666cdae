#include "backends/cpu/choose_steps.h"

#include "backends/cpu/byte_operations.h"
#include "backends/cpu/steps/along_axis.h"
#include "backends/cpu/steps/batched.h"
#include "backends/cpu/steps/convolution.h"
#include "backends/cpu/steps/fft.h"
#include "backends/cpu/steps/images.h"
#include "backends/cpu/steps/movement.h"
#include "backends/cpu/steps/on_bytes.h"
#include "backends/cpu/steps/pointwise.h"
#include "backends/cpu/steps/preprocess.h"
#include "backends/cpu/steps/reduce.h"
#include "backends/cpu/steps/resize.h"
#include "backends/cpu/steps/rows.h"
#include "backends/cpu/steps/structure.h"
#include "backends/cpu/steps/window.h"
#include "backends/cpu/training/steps.h"
#include "ops/composites.h"
#include "ops/normalization.h"
#include "ops/preprocess.h"
#include "ops/signal.h"

namespace foveal::cpu {
namespace {

void add_composite(Builder& builder, const Group& group) {
  const Id id = group.head();
  const Instruction& head = builder.program()[id];
  if (has_integer_kernel(builder.program(), head)) return add_on_bytes(builder, group);
  if (has_training_step(head)) return add_training_step(builder, id);
  if (head.as_composite<ops::Softmax>() != nullptr) return add_softmax(builder, id);
  if (head.as_composite<ops::LogSoftmax>() != nullptr) return add_log_softmax(builder, id);
  if (head.as_composite<ops::RealFft>() != nullptr) return add_fft(builder, id);
  if (head.as_composite<ops::Normalize>() != nullptr) return add_normalize(builder, group);
  if (head.as_composite<ops::Pool>() != nullptr) return add_pool(builder, id);
  if (head.as_composite<ops::SampleFrame>() != nullptr) return add_preprocess(builder, id);
  if (head.as_composite<ops::Attention>() != nullptr) return add_attention(builder, id);
  add_image_call(builder, id);
}

void add_group(Builder& builder, const Group& group) {
  const Id id = group.head();
  const Instruction& head = builder.program()[id];
  if (is_view(head)) return add_view(builder, id);
  if (builder.program()[group.root()].as<prim::Reduce>() != nullptr)
    return add_reduction(builder, group);
  if (group.resizes) return add_resize(builder, group);
  if (builder.program()[group.root()].as<prim::Gather>() != nullptr)
    return group.members.size() > 1 ? add_byte_lookup(builder, group) : add_gather(builder, id);
  if (head.as<prim::Pointwise>() != nullptr) return add_pointwise(builder, group);
  if (head.as<prim::Concat>() != nullptr) return add_concat(builder, id);
  if (head.as<prim::Pad>() != nullptr) return add_pad(builder, id);
  if (head.as<prim::Call>() != nullptr) return add_composite(builder, group);
  if (head.as<prim::Loop>() != nullptr) return add_loop(builder, id);
  if (const auto* result = head.as<prim::Result>()) {
    return builder.define(id, builder.result_of(head.operands[0], result->index));
  }
  if (head.as<prim::TopK>() != nullptr) return add_top_k(builder, id);
  if (head.as<prim::Cumulative>() != nullptr) return add_cumulative(builder, id);
  if (head.as<prim::Scatter>() != nullptr) return add_scatter(builder, id);
  if (head.type.dtype == DType::f32) {
    if (head.as<prim::Fft>() != nullptr && has_fft_kernel(head)) return add_fft(builder, id);
    if (head.as<prim::Conv>() != nullptr) return add_convolution(builder, group);
    if (head.as<prim::Dot>() != nullptr) {
      const Id right = head.operands[1];
      const bool is_layer = (builder.is_weight(right) || builder.is_training()) &&
                            builder.program()[right].type.shape.size() == 2;
      return is_layer ? add_convolution(builder, group) : add_batched_product(builder, group);
    }
  }
  add_evaluated(builder, id);
}

}  // namespace

void choose_steps(Builder& builder) {
  for (const Group& group : find_groups(builder.program(), builder.options().weights != nullptr)) {
    builder.begin_group(group.head(), group.root());
    try {
      add_group(builder, group);
    } catch (const Error& error) {
      const std::string* origin = builder.program()[group.head()].origin;
      throw origin != nullptr ? error.within(*origin) : error;
    }
  }
}

}  // namespace foveal::cpu
