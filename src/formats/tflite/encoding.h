#pragma once

#include <optional>

#include "graph/operator.h"

namespace foveal::tflite {

/// The element type that has `number` in a file, if the library has it.
std::optional<DType> dtype_numbered(int64_t number);

/// How a tensor stores its numbers. If it is quantized, q stands for (q - zero) * scale.
struct Encoding {
  DType dtype = DType::f32;
  Tensor scales;  ///< float32: one, or one for each index of `axis`.
  Tensor zeros;   ///< int32: one, or as many as there are scales.
  int64_t axis = 0;

  bool is_quantized() const { return scales.has_data(); }
  /// These two throw unless the whole tensor has one.
  float scale() const;
  int32_t zero() const;
  bool operator==(const Encoding& other) const;
};

/// A file states encodings on its tensors. In a graph they are attributes of the nodes beside them.
void attach_input_encoding(Node& node, size_t index, const Encoding& encoding);
void attach_output_encoding(Node& node, size_t index, const Encoding& encoding);
/// Comes last, so that a node with thousands of operands finds each one's encoding quickly.
void sort_attributes(Node& node);

Encoding input_encoding(const NodeContext& node, int index);
Encoding output_encoding(const NodeContext& node, int index = 0);

}  // namespace foveal::tflite
