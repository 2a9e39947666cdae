#pragma once

/// The numbers of the fields that are read, by table, in version 3 of TFLite's schema.
namespace foveal::tflite::field {

namespace model {
enum : int { version, operator_codes, subgraphs, description, buffers };
}
namespace operator_code {
enum : int { short_code, custom_name, version, code };
}
namespace subgraph {
enum : int { tensors, inputs, outputs, operators };
}
namespace operation {
enum : int { code_index, inputs, outputs, options = 4, custom_options, newer_options = 12 };
}
namespace buffer {
enum : int { data, offset, size };
}
namespace tensor {
enum : int { shape, type, buffer, name, quantization, is_variable, sparsity, shape_signature };
enum : int { has_rank = 8, external_buffer = 10 };
}  // namespace tensor
namespace quantization {
enum : int { scales = 2, zero_points, details_kind, axis = 6 };
}
namespace sparsity {
enum : int { order, block_axes, levels };
}
namespace level {
enum : int { is_compressed, extent, segments_kind, segments, indices_kind, indices };
}

}  // namespace foveal::tflite::field
