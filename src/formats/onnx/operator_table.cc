#include "formats/onnx/operator_table.h"

#include <algorithm>
#include <array>

#include "formats/onnx/operators/families.h"
#include "formats/onnx/operators/stored_weights.h"
#include "formats/tflite/operator_table.h"
#include "library/user_operators.h"

namespace foveal::onnx {
namespace {

struct Domain {
  std::string_view name;
  int newest_version;
};
constexpr Domain standard{"", 29};
constexpr Domain machine_learning{"ai.onnx.ml", 5};
constexpr Domain preview{"ai.onnx.preview", 1};
constexpr Domain training{"ai.onnx.preview.training", 1};
constexpr Domain microsoft{"com.microsoft", 1};
constexpr Domain weights{weights_domain, 1};

struct Family {
  const Domain* domain;
  std::span<const Operator> (*operators)();
};
constexpr std::array families{
    Family{&standard, activation_operators},
    Family{&standard, cast_operators},
    Family{&standard, control_flow_operators},
    Family{&standard, elementwise_operators},
    Family{&standard, experimental_operators},
    Family{&standard, indexing_operators},
    Family{&standard, linear_operators},
    Family{&standard, movement_operators},
    Family{&standard, normalization_operators},
    Family{&standard, pooling_operators},
    Family{&standard, reduction_operators},
    Family{&standard, resize_operators},
    Family{&standard, sequence_operators},
    Family{&standard, shape_operators},
    Family{&standard, recurrent_operators},
    Family{&standard, quantization_operators},
    Family{&standard, attention_operators},
    Family{&standard, linear_algebra_operators},
    Family{&standard, signal_operators},
    Family{&standard, vision_operators},
    Family{&standard, random_operators},
    Family{&preview, preview_attention_operators},
    Family{&microsoft, shared_quantization_operators},
    Family{&standard, loss_operators},
    Family{&standard, text_operators},
    Family{&training, optimizer_operators},
    Family{&machine_learning, machine_learning_operators},
    Family{&microsoft, microsoft_attention_operators},
    Family{&microsoft, microsoft_fused_operators},
    Family{&microsoft, microsoft_quantization_operators},
    Family{&weights, stored_weight_operators},
};

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  if (domain == library::domain) return library::find(name);
  for (const Family& family : families) {
    if (family.domain->name != domain) continue;
    const std::span<const Operator> operators = family.operators();
    const auto found = std::ranges::find(operators, name, &Operator::name);
    if (found != operators.end()) return &*found;
  }
  return library::find_user_operator(domain, name);
}

std::string_view domain_of(const Node& node) {
  std::optional<std::string_view> found;
  for (const Family& family : families) {
    const bool has_it =
        std::ranges::any_of(family.operators(), [&](const Operator& op) { return &op == node.op; });
    // Only the version tells which domain a shared operator came from.
    if (has_it && node.version <= family.domain->newest_version) found = family.domain->name;
  }
  if (found) return *found;
  if (tflite::is_in_table(*node.op)) {
    fail(ErrorCode::unsupported, "{}: a TFLite model cannot be quantized or saved as ONNX",
         node.label);
  }
  return library::domain_of(static_cast<const library::Entry&>(*node.op));
}

std::optional<int> newest_version(std::string_view domain) {
  if (domain == library::domain) return library::version;
  for (const Family& family : families) {
    if (family.domain->name == domain) return family.domain->newest_version;
  }
  return {};
}

}  // namespace foveal::onnx
