#include <cublasLt.h>

#include <numeric>
#include <span>

#include "cuda/routine.h"

namespace foveal::plugin::cuda {
namespace {

struct CublasApi {
  VendorLibrary library{toolkit_files("libcublasLt"), "cuBLASLt, of the CUDA toolkit"};
  FOVEAL_VENDOR_FUNCTION(cublasLtCreate);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmul);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulAlgoCapGetAttribute);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulDescCreate);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulDescDestroy);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulDescSetAttribute);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulPreferenceCreate);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulPreferenceDestroy);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatrixLayoutCreate);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatrixLayoutDestroy);
  FOVEAL_VENDOR_FUNCTION(cublasLtMatrixLayoutSetAttribute);
};

const CublasApi& cublas() { return loaded<CublasApi>(); }

template <class... Parameters>
void call_cublas(const VendorFunction<cublasStatus_t(Parameters...)>& function,
                 std::type_identity_t<Parameters>... arguments) {
  const cublasStatus_t status = function.unchecked(arguments...);
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? FOVEAL_OUT_OF_MEMORY : FOVEAL_INTERNAL_ERROR,
                function.name + (" failed with status " + std::to_string(status)));
}

/// One of cuBLASLt's three kinds of descriptor.
template <class Handle, auto make, auto destroy, auto setter>
class Attributes {
 public:
  explicit Attributes(auto... arguments) { call_cublas(cublas().*make, &handle_, arguments...); }
  Attributes(const Attributes&) = delete;
  Attributes& operator=(const Attributes&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the library is loaded by now.
  ~Attributes() { (cublas().*destroy).unchecked(handle_); }

  Handle get() const { return handle_; }

  /// The type must be the very one that the header gives for the attribute.
  template <class T>
  void set(auto name, std::type_identity_t<T> value) const {
    call_cublas(cublas().*setter, handle_, name, &value, sizeof value);
  }

 private:
  Handle handle_ = nullptr;
};

using Formula =
    Attributes<cublasLtMatmulDesc_t, &CublasApi::cublasLtMatmulDescCreate,
               &CublasApi::cublasLtMatmulDescDestroy, &CublasApi::cublasLtMatmulDescSetAttribute>;
using Layout = Attributes<cublasLtMatrixLayout_t, &CublasApi::cublasLtMatrixLayoutCreate,
                          &CublasApi::cublasLtMatrixLayoutDestroy,
                          &CublasApi::cublasLtMatrixLayoutSetAttribute>;
using Preference =
    Attributes<cublasLtMatmulPreference_t, &CublasApi::cublasLtMatmulPreferenceCreate,
               &CublasApi::cublasLtMatmulPreferenceDestroy,
               &CublasApi::cublasLtMatmulPreferenceSetAttribute>;

/// Dense row-major matrices, which cuBLASLt sees as their transposes, since it is column-major.
struct Matrices {
  Matrices(int64_t batches, int64_t rows, int64_t columns, bool is_transposed)
      : length(is_transposed ? rows : columns),
        layout(CUDA_R_32F, length, is_transposed ? columns : rows, length) {
    if (batches == 1) return;
    layout.set<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    layout.set<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, rows * columns);
  }

  /// That of every stored row.
  uint32_t alignment() const { return std::gcd(operand_alignment, length * sizeof(float)); }

  int64_t length;
  Layout layout;
};

/// Computes the transpose, op(b)' op(a)'. So cuBLASLt's A is `b`, its B is `a`, its C is the
/// residual, and its bias, which runs along the rows of its D, runs along the output's columns.
class Product final : public Routine {
 public:
  Product(cublasLtHandle_t handle, const Problem& problem)
      : handle_(handle),
        epilogue_(problem.epilogue),
        formula_(problem.is_fast ? CUBLAS_COMPUTE_32F_FAST_16F : CUBLAS_COMPUTE_32F, CUDA_R_32F),
        a_(problem.batches, problem.rows, problem.depth, problem.transpose_a),
        b_(problem.batches, problem.depth, problem.columns, problem.transpose_b),
        output_(problem.batches, problem.rows, problem.columns, false) {
    formula_.set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA,
                          problem.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    formula_.set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB,
                          problem.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    const bool is_relu = epilogue_.is_relu();
    formula_.set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                           epilogue_.has_bias
                               ? (is_relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS)
                               : (is_relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT));
    set_bias(operand_alignment);  // The search looks only at how the address is aligned.
  }

  /// Takes the first of cuBLASLt's suggestions that will do.
  bool choose(bool is_fast) {
    const Preference preference;
    preference.set<uint64_t>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, usual_workspace_bytes);
    preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, b_.alignment());
    preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, a_.alignment());
    preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, output_.alignment());
    preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, output_.alignment());
    if (!is_fast) {
      // The compute type rules out TF32 already, but variables of the environment can override it.
      preference.set<uint64_t>(CUBLASLT_MATMUL_PREF_IMPL_MASK,
                               ~CUBLASLT_NUMERICAL_IMPL_FLAGS_TENSOR_OP_MASK);
    }
    std::array<cublasLtMatmulHeuristicResult_t, 8> suggestions{};
    int count = 0;
    call_cublas(cublas().cublasLtMatmulAlgoGetHeuristic, handle_, formula_.get(), b_.layout.get(),
                a_.layout.get(), output_.layout.get(), output_.layout.get(), preference.get(),
                suggestions.size(), suggestions.data(), &count);
    for (const auto& suggestion : std::span(suggestions).first(count)) {
      if (suggestion.state != CUBLAS_STATUS_SUCCESS) continue;
      if (epilogue_.has_residual && !works_out_of_place(suggestion.algo)) continue;
      chosen_ = suggestion;
      return true;
    }
    return false;
  }

  size_t workspace_bytes() const override { return chosen_.workspaceSize; }

  void launch(const Operands& operands, CUstream stream) const override {
    set_bias(operands.bias);
    const float alpha = 1;
    const float beta = epilogue_.has_residual ? 1 : 0;
    const CUdeviceptr addend = epilogue_.has_residual ? operands.residual : operands.output;
    call_cublas(cublas().cublasLtMatmul, handle_, formula_.get(), &alpha, pointer_to(operands.b),
                b_.layout.get(), pointer_to(operands.a), a_.layout.get(), &beta, pointer_to(addend),
                output_.layout.get(), pointer_to(operands.output), output_.layout.get(),
                &chosen_.algo, pointer_to(operands.workspace), chosen_.workspaceSize, stream);
  }

 private:
  static bool works_out_of_place(const cublasLtMatmulAlgo_t& algorithm) {
    int32_t works = 0;
    size_t bytes = 0;
    call_cublas(cublas().cublasLtMatmulAlgoCapGetAttribute, &algorithm,
                CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT, &works, sizeof works, &bytes);
    return works != 0;
  }

  void set_bias(CUdeviceptr bias) const {
    if (epilogue_.has_bias) formula_.set<CUdeviceptr>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  cublasLtHandle_t handle_;
  Epilogue epilogue_;
  Formula formula_;
  Matrices a_;
  Matrices b_;
  Matrices output_;
  cublasLtMatmulHeuristicResult_t chosen_{};
};

class Cublas final : public Library {
 public:
  Cublas() { call_cublas(cublas().cublasLtCreate, &handle_); }

  std::unique_ptr<Routine> prepare(const Problem& problem) override {
    if (problem.epilogue.clamps() && !problem.epilogue.is_relu()) return nullptr;
    auto product = std::make_unique<Product>(handle_, problem);
    return product->choose(problem.is_fast) ? std::move(product) : nullptr;
  }

 private:
  cublasLtHandle_t handle_ = nullptr;  // It lasts as long as the device, and so the process.
};

}  // namespace

std::unique_ptr<Library> open_cublas() { return std::make_unique<Cublas>(); }

}  // namespace foveal::plugin::cuda
