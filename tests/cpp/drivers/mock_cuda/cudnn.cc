// A graph of one forward convolution, as cuDNN documents it.
#if __has_include(<cudnn_graph.h>)
#include <cudnn_graph.h>

#include <algorithm>
#include <array>

#include "attributes.h"

using namespace mock_cuda;

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {

constexpr int64_t cudnn_workspace_bytes = 8192;

/// The engines that are suggested, in order.
enum Engine : int64_t { tensor_cores, unfinishable, plain, engine_count };

const Attributes& part_of(const Attributes& whole, int name) {
  const Attributes& part = Attributes::of(whole.get<void*>(name));
  MOCK_REQUIRE(part.is_final);
  return part;
}

Engine engine_of(const Attributes& descriptor) {
  return descriptor.get<Engine>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
}

struct Tensor {
  Tensor(const Attributes& tensor, const Attributes& addresses)
      : extents(tensor.get<std::array<int64_t, 4>>(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(tensor.get<std::array<int64_t, 4>>(CUDNN_ATTR_TENSOR_STRIDES)) {
    const auto ids = addresses.get<std::array<int64_t, 3>>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto found = std::ranges::find(ids, tensor.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
    data = addresses.get<std::array<float*, 3>>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
               .at(found - ids.begin());
    MOCK_REQUIRE(tensor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_FLOAT);
    MOCK_REQUIRE(reinterpret_cast<int64_t>(data) %
                     tensor.get<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) ==
                 0);
    MOCK_REQUIRE(is_on_device(data, 4 * size()));
  }

  int64_t size() const { return extents[0] * extents[1] * extents[2] * extents[3]; }
  std::array<int64_t, 4> index(int64_t i) const {
    return {i / extents[3] / extents[2] / extents[1], i / extents[3] / extents[2] % extents[1],
            i / extents[3] % extents[2], i % extents[3]};
  }
  float& at(int64_t n, int64_t c, int64_t h, int64_t w) const {
    return data[n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3]];
  }

  std::array<int64_t, 4> extents;  // N, C, H, W.
  std::array<int64_t, 4> strides;
  float* data;
};

}  // namespace

const char* cudnnGetErrorString(cudnnStatus_t) { return "CUDNN_STATUS_NOT_SUPPORTED"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  MOCK_REQUIRE(has_context());
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t, void** descriptor) {
  *descriptor = new Attributes;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(void* descriptor) {
  delete &Attributes::of(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(void* descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t elements,
                                       const void* values) {
  MOCK_REQUIRE(!Attributes::of(descriptor).is_final);
  const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                       type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  Attributes::of(descriptor).set(name, values, elements * (is_wide ? 8 : 4));
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(void* descriptor) {
  Attributes& attributes = Attributes::of(descriptor);
  if (attributes.values.contains(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) &&
      engine_of(part_of(attributes, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)) == unfinishable) {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  attributes.is_final = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(void* descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, int64_t room, int64_t* elements,
                                       void* values) {
  const Attributes& attributes = Attributes::of(descriptor);
  MOCK_REQUIRE(attributes.is_final);
  auto* const parts = static_cast<Attributes**>(values);
  *elements = 1;
  switch (name) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
      *elements = has_fault("no algorithm") ? 0 : int64_t{engine_count};
      for (int64_t engine = 0; engine < std::min(room, *elements); ++engine) {
        *parts[engine] = attributes;
        parts[engine]->set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, &engine, sizeof engine);
      }
      break;
    case CUDNN_ATTR_ENGINECFG_ENGINE: *parts[0] = attributes; break;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      *elements = engine_of(attributes) == tensor_cores ? 1 : 0;
      *static_cast<cudnnBackendNumericalNote_t*>(values) = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
      break;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      *static_cast<int64_t*>(values) = cudnn_workspace_bytes;
      break;
    default: return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void* plan, void* variant_pack) {
  if (has_fault("launch")) return CUDNN_STATUS_EXECUTION_FAILED;
  const Attributes& addresses = Attributes::of(variant_pack);
  MOCK_REQUIRE(addresses.is_final);
  MOCK_REQUIRE(
      is_on_device(addresses.get<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), cudnn_workspace_bytes));
  const Attributes& chosen = part_of(Attributes::of(plan), CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const Attributes& operation = part_of(part_of(chosen, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH),
                                        CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const Tensor x(part_of(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X), addresses);
  const Tensor w(part_of(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W), addresses);
  const Tensor y(part_of(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y), addresses);
  MOCK_REQUIRE(operation.get<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA) == 1);
  MOCK_REQUIRE(operation.get<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA) == 0);

  using Pair = std::array<int64_t, 2>;
  const Attributes& window = part_of(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
  MOCK_REQUIRE(window.get<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION);
  const auto before = window.get<Pair>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  const auto after = window.get<Pair>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
  const auto strides = window.get<Pair>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  const auto dilations = window.get<Pair>(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t padded = before[axis] + x.extents[2 + axis] + after[axis];
    const int64_t reach = (w.extents[2 + axis] - 1) * dilations[axis] + 1;
    MOCK_REQUIRE(y.extents[2 + axis] == 1 + (padded - reach) / strides[axis]);
  }
  const int64_t group_filters = w.extents[0] / (x.extents[1] / w.extents[1]);
  const bool rounds = engine_of(chosen) == tensor_cores;
  count("convolutions");
  enqueue(handle->stream, [=] {
    for (int64_t i = 0; i < y.size(); ++i) {
      const auto [n, k, p, q] = y.index(i);
      float sum = 0;
      for (int64_t j = 0; j < w.size() / w.extents[0]; ++j) {
        const auto [zero, c, r, s] = w.index(j);
        const int64_t row = p * strides[0] + r * dilations[0] - before[0];
        const int64_t column = q * strides[1] + s * dilations[1] - before[1];
        if (row < 0 || row >= x.extents[2] || column < 0 || column >= x.extents[3]) continue;
        const float pixel = x.at(n, k / group_filters * w.extents[1] + c, row, column);
        sum += rounds ? rounded(pixel) * rounded(w.at(k, c, r, s)) : pixel * w.at(k, c, r, s);
      }
      y.at(n, k, p, q) = sum;
    }
  });
  return CUDNN_STATUS_SUCCESS;
}
#endif
