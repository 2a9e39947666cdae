// D = epilogue(alpha op(A) op(B) + beta C), on column-major matrices, as cuBLASLt documents it.
#include <cublasLt.h>

#include <cmath>

#include "attributes.h"

using namespace mock_cuda;

namespace {

constexpr size_t cublas_workspace_bytes = 4096;

struct Matrix {
  Matrix(const void* start, cublasLtMatrixLayout_t layout, int32_t operation = CUBLAS_OP_N)
      : data(static_cast<float*>(const_cast<void*>(start))) {
    const Attributes& attributes = Attributes::of(layout);
    rows = attributes.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS);
    columns = attributes.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS);
    column_step = attributes.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_LD);
    batches = attributes.get<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
    batch_step = attributes.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 0);
    MOCK_REQUIRE(column_step >= rows);
    MOCK_REQUIRE(is_on_device(data, 4 * (&at(batches - 1, rows - 1, columns - 1) + 1 - data)));
    if (operation == CUBLAS_OP_T) {
      std::swap(rows, columns);
      std::swap(row_step, column_step);
    }
  }

  float& at(int64_t batch, int64_t row, int64_t column) const {
    return data[batch * batch_step + row * row_step + column * column_step];
  }

  float* data;
  int64_t batches, rows, columns;
  int64_t batch_step, row_step = 1, column_step;
};

template <class Handle>
cublasStatus_t make_attributes(Handle* handle) {
  *handle = reinterpret_cast<Handle>(new Attributes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_attribute(void* handle, int name, const void* value, size_t bytes) {
  Attributes::of(handle).set(name, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy_attributes(void* handle) {
  delete &Attributes::of(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  MOCK_REQUIRE(has_context());
  return make_attributes(handle);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* formula, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  MOCK_REQUIRE(scale == CUDA_R_32F);
  make_attributes(formula);
  return set_attribute(*formula, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &compute, sizeof compute);
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t column_step) {
  MOCK_REQUIRE(type == CUDA_R_32F);
  make_attributes(layout);
  set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_ROWS, &rows, sizeof rows);
  set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_COLS, &columns, sizeof columns);
  return set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_LD, &column_step, sizeof column_step);
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return make_attributes(preference);
}

#define MOCK_DESCRIPTOR(Kind, Name)                                                                \
  cublasStatus_t Kind##Destroy(Kind##_t handle) { return destroy_attributes(handle); }             \
  cublasStatus_t Kind##SetAttribute(Kind##_t handle, Name name, const void* value, size_t bytes) { \
    return set_attribute(handle, name, value, bytes);                                              \
  }
MOCK_DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
MOCK_DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
MOCK_DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

/// Offers two algorithms, the first of which needs C to be D.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int room,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  MOCK_REQUIRE(has_context() && room >= 2);
  MOCK_REQUIRE(Attributes::of(preference).get<uint64_t>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) >=
               cublas_workspace_bytes);
  if (has_fault("no algorithm")) return CUBLAS_STATUS_NOT_SUPPORTED;
  for (*found = 0; *found < 2; ++*found) {
    results[*found] = {.algo = {{static_cast<uint64_t>(*found)}},
                       .workspaceSize = cublas_workspace_bytes};
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                 cublasLtMatmulAlgoCapAttributes_t name,
                                                 void* value, size_t room, size_t*) {
  MOCK_REQUIRE(name == CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT && room == sizeof(int32_t));
  *static_cast<int32_t*>(value) = algorithm->data[0];
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description,
                              const void* alpha_at, const void* a_at,
                              cublasLtMatrixLayout_t a_layout, const void* b_at,
                              cublasLtMatrixLayout_t b_layout, const void* beta_at,
                              const void* c_at, cublasLtMatrixLayout_t c_layout, void* d_at,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  if (has_fault("launch")) return CUBLAS_STATUS_EXECUTION_FAILED;
  const Attributes& formula = Attributes::of(description);
  const Matrix a(a_at, a_layout, formula.get<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_N));
  const Matrix b(b_at, b_layout, formula.get<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_N));
  const Matrix c(c_at, c_layout);
  const Matrix d(d_at, d_layout);
  MOCK_REQUIRE(a.rows == d.rows && a.columns == b.rows && b.columns == d.columns);
  MOCK_REQUIRE(a.batches == d.batches && b.batches == d.batches);
  MOCK_REQUIRE(c_at == d_at || algorithm->data[0] == 1);
  MOCK_REQUIRE(workspace_bytes >= cublas_workspace_bytes &&
               is_on_device(workspace, workspace_bytes));

  const float alpha = *static_cast<const float*>(alpha_at);
  const float beta = *static_cast<const float*>(beta_at);
  const auto epilogue =
      formula.get<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  const float* bias = epilogue & CUBLASLT_EPILOGUE_BIAS
                          ? formula.get<const float*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER)
                          : nullptr;
  MOCK_REQUIRE(!bias || is_on_device(bias, 4 * d.rows));
  const bool rounds = formula.get<int32_t>(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) != CUBLAS_COMPUTE_32F;
  const bool drops_nan = has_fault("ReLU drops NaN");
  count("products");
  enqueue(stream, [=] {
    for (int64_t i = 0; i < d.batches * d.columns * d.rows; ++i) {
      const int64_t batch = i / d.rows / d.columns, column = i / d.rows % d.columns,
                    row = i % d.rows;
      float sum = 0;
      for (int64_t k = 0; k < a.columns; ++k) {
        const float left = a.at(batch, row, k), right = b.at(batch, k, column);
        sum += rounds ? rounded(left) * rounded(right) : left * right;
      }
      sum =
          alpha * sum + (beta != 0 ? beta * c.at(batch, row, column) : 0) + (bias ? bias[row] : 0);
      if ((epilogue & CUBLASLT_EPILOGUE_RELU) && (sum < 0 || (drops_nan && std::isnan(sum))))
        sum = 0;
      d.at(batch, row, column) = sum;
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
