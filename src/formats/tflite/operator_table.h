#pragma once

#include <string>

#include "formats/tflite/flatbuffer.h"
#include "graph/operator.h"

namespace foveal::tflite {

struct CodedOperator {
  const Operator* op;       ///< Null if the library has no equal of it.
  std::string description;  ///< Such as "operator SVDF".
  bool is_custom;
};

/// The operator that an entry of a model's list of operator codes stands for.
CodedOperator operator_coded(const Table& code);

bool is_in_table(const Operator& op);

}  // namespace foveal::tflite
