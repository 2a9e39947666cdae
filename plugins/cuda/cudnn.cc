#include "cuda/routine.h"

// cuDNN is not part of the toolkit. This header came with version 9.
#if __has_include(<cudnn_graph.h>)
#include <cudnn.h>

#include <algorithm>
#include <span>

namespace foveal::plugin::cuda {
namespace {

struct CudnnApi {
  VendorLibrary library{{"libcudnn.so." + std::to_string(CUDNN_MAJOR)}, "cuDNN"};
  FOVEAL_VENDOR_FUNCTION(cudnnBackendCreateDescriptor);
  FOVEAL_VENDOR_FUNCTION(cudnnBackendDestroyDescriptor);
  FOVEAL_VENDOR_FUNCTION(cudnnBackendExecute);
  FOVEAL_VENDOR_FUNCTION(cudnnBackendFinalize);
  FOVEAL_VENDOR_FUNCTION(cudnnBackendGetAttribute);
  FOVEAL_VENDOR_FUNCTION(cudnnBackendSetAttribute);
  FOVEAL_VENDOR_FUNCTION(cudnnCreate);
  FOVEAL_VENDOR_FUNCTION(cudnnGetErrorString);
  FOVEAL_VENDOR_FUNCTION(cudnnSetStream);
};

const CudnnApi& cudnn() { return loaded<CudnnApi>(); }

template <class... Parameters>
void call_cudnn(const VendorFunction<cudnnStatus_t(Parameters...)>& function,
                std::type_identity_t<Parameters>... arguments) {
  const cudnnStatus_t status = function.unchecked(arguments...);
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                       status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  throw Failure(
      is_full ? FOVEAL_OUT_OF_MEMORY : FOVEAL_INTERNAL_ERROR,
      function.name + std::string(" failed: ") + cudnn().cudnnGetErrorString.unchecked(status));
}

constexpr auto tag_of(const int64_t* /*values*/) { return CUDNN_TYPE_INT64; }
constexpr auto tag_of(const float* /*values*/) { return CUDNN_TYPE_FLOAT; }
constexpr auto tag_of(void* const* /*values*/) { return CUDNN_TYPE_VOID_PTR; }
constexpr auto tag_of(const cudnnHandle_t* /*values*/) { return CUDNN_TYPE_HANDLE; }
constexpr auto tag_of(const cudnnDataType_t* /*values*/) { return CUDNN_TYPE_DATA_TYPE; }
constexpr auto tag_of(const cudnnBackendHeurMode_t* /*values*/) { return CUDNN_TYPE_HEUR_MODE; }
constexpr auto tag_of(const cudnnConvolutionMode_t* /*values*/) {
  return CUDNN_TYPE_CONVOLUTION_MODE;
}

/// Any descriptor of cuDNN's graph interface. Copies share it, and it keeps its parts alive.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    call_cudnn(cudnn().cudnnBackendCreateDescriptor, type, &made);
    handles_.emplace_back(made, cudnn().cudnnBackendDestroyDescriptor.unchecked);
  }

  cudnnBackendDescriptor_t get() const { return handles_.front().get(); }

  template <class T, size_t count>
  Descriptor& set(Name name, const std::array<T, count>& values) {
    return set_elements(name, tag_of(values.data()), count,
                        static_cast<const void*>(values.data()));
  }
  Descriptor& set(Name name, const auto& value) { return set(name, std::array{value}); }
  Descriptor& set(Name name, const Descriptor& part) {
    keep(part);
    cudnnBackendDescriptor_t handle = part.get();
    return set_elements(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<const void*>(&handle));
  }

  Descriptor& finalize() {
    call_cudnn(cudnn().cudnnBackendFinalize, get());
    return *this;
  }

  /// Gives how many elements the attribute has.
  int64_t read(Name name, cudnnBackendAttributeType_t tag, int64_t room, void* values) const {
    int64_t count = 0;
    call_cudnn(cudnn().cudnnBackendGetAttribute, get(), name, tag, room, &count, values);
    return count;
  }

  /// cuDNN fills descriptors that the caller has made.
  std::vector<Descriptor> read_parts(Name name, cudnnBackendDescriptorType_t type,
                                     int64_t count) const {
    if (count == 0) return {};
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> handles;
    for (int64_t index = 0; index < count; ++index) {
      parts.emplace_back(type).keep(*this);
      handles.push_back(parts.back().get());
    }
    const int64_t filled =
        read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, static_cast<void*>(handles.data()));
    parts.erase(parts.begin() + std::min(filled, count), parts.end());
    return parts;
  }

 private:
  Descriptor& set_elements(Name name, cudnnBackendAttributeType_t tag, int64_t count,
                           const void* values) {
    call_cudnn(cudnn().cudnnBackendSetAttribute, get(), name, tag, count, values);
    return *this;
  }

  void keep(const Descriptor& part) {
    handles_.insert(handles_.end(), part.handles_.begin(), part.handles_.end());
  }

  std::vector<std::shared_ptr<void>> handles_;  // Its own comes first.
};

/// Of the input, the weights and the output.
constexpr std::array<int64_t, 3> tensor_ids{1, 2, 3};

/// cuDNN lists the channels second, whatever the strides are.
Descriptor channels_last(int64_t id, const std::array<int64_t, 4>& shape) {
  const auto [count, height, width, channels] = shape;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, std::array{count, channels, height, width})
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           std::array<int64_t, 4>{height * width * channels, 1, width * channels, channels})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, operand_alignment)
      .finalize();
}

/// The number of groups follows from the channels of the input and of the weights.
Descriptor graph_of(cudnnHandle_t handle, const Convolution& convolution) {
  const Descriptor window = Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                                .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
                                .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
                                .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
                                .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, convolution.pads)
                                .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, convolution.pads)
                                .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, convolution.dilations)
                                .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, convolution.strides)
                                .finalize();
  const auto [x, w, y] = tensor_ids;
  const Descriptor operation =
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, channels_last(x, convolution.input))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, channels_last(w, convolution.weights))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, channels_last(y, convolution.output))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F)
          .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
      .finalize();
}

/// With float32 tensors, any engine on tensor cores rounds its operands, to TF32 or to 16 bits.
/// `fast` wants such an engine, since the generated kernel uses them too, and float32 must have
/// none.
bool has_precision(const Descriptor& configuration, bool is_fast) {
  const Descriptor engine =
      configuration.read_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  // A later cuDNN may know more notes than this header does.
  std::array<cudnnBackendNumericalNote_t, 4 * CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const int64_t count = engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                    notes.size(), notes.data());
  bool rounds = false;
  for (const cudnnBackendNumericalNote_t note : std::span(notes).first(count)) {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS: rounds = true; break;
      case CUDNN_NUMERICAL_NOTE_FFT:
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
      case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13: return false;
      default: break;
    }
  }
  return rounds == is_fast;
}

class ConvolutionPlan final : public Routine {
 public:
  ConvolutionPlan(cudnnHandle_t handle, const Descriptor& configuration)
      : handle_(handle), plan_(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    plan_.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle)
        .finalize()
        .read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace_bytes_);
  }

  size_t workspace_bytes() const override { return workspace_bytes_; }

  void launch(const Operands& operands, CUstream stream) const override {
    const Descriptor addresses =
        Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
            .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                 std::array{pointer_to(operands.a), pointer_to(operands.b),
                            pointer_to(operands.output)})
            .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, tensor_ids)
            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, pointer_to(operands.workspace))
            .finalize();
    call_cudnn(cudnn().cudnnSetStream, handle_, stream);
    const foveal_status status = guarded(
        [&] { call_cudnn(cudnn().cudnnBackendExecute, handle_, plan_.get(), addresses.get()); });
    // The handle outlives the stream, and looks at its stream while it plans.
    call_cudnn(cudnn().cudnnSetStream, handle_, nullptr);
    if (status != FOVEAL_OK) throw Failure(status, last_failure());
  }

 private:
  cudnnHandle_t handle_;
  Descriptor plan_;
  int64_t workspace_bytes_ = 0;
};

class Cudnn final : public Library {
 public:
  Cudnn() { call_cudnn(cudnn().cudnnCreate, &handle_); }

  /// Few engines fuse an epilogue in float32, so it is always left to a pass of its own.
  std::unique_ptr<Routine> prepare(const Problem& problem) override {
    if (problem.epilogue != Epilogue{}) return nullptr;
    const Descriptor heuristics =
        Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
            .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_of(handle_, *problem.convolution))
            .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_HEUR_MODE_A)
            .finalize();
    const int64_t count =
        heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    // Enough for Winograd's transforms, and for copies in another layout.
    const size_t most_workspace_bytes =
        usual_workspace_bytes + 6 * sizeof(float) * (problem.largest_input + problem.outputs());
    for (const Descriptor& configuration : heuristics.read_parts(
             CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
      // Not every suggestion can be made into a plan.
      std::unique_ptr<Routine> plan;
      guarded([&] {
        if (!has_precision(configuration, problem.is_fast)) return;
        plan = std::make_unique<ConvolutionPlan>(handle_, configuration);
      });
      if (plan && plan->workspace_bytes() <= most_workspace_bytes) return plan;
    }
    return nullptr;
  }

 private:
  cudnnHandle_t handle_ = nullptr;  // It lasts as long as the device, and so the process.
};

}  // namespace

std::unique_ptr<Library> open_cudnn() { return std::make_unique<Cudnn>(); }

}  // namespace foveal::plugin::cuda

#else

std::unique_ptr<foveal::plugin::cuda::Library> foveal::plugin::cuda::open_cudnn() {
  throw Failure(FOVEAL_UNSUPPORTED, "the back end was built without the headers of cuDNN 9");
}

#endif
