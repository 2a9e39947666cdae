#pragma once

#include <span>
#include <string>

#include "backends/loops/code.h"
#include "backends/loops/dialect.h"
#include "ir/instruction.h"

namespace foveal::loops {

/// Whether C has the type. Booleans are bytes.
bool has_spelling(DType dtype);
std::string type_name(DType dtype);
/// The type itself if C has it, and for a narrow one the unsigned type that holds its bits.
DType carrier_of(DType dtype);
/// Such as "f32", for the names of helpers.
std::string type_tag(DType dtype);

/// Numbers and scalar functions in one dialect, with the meanings of ir/scalar.h and with no
/// undefined behaviour. The helpers that they call gather in `definitions`.
class Spelling {
 public:
  explicit Spelling(const Dialect& dialect) : dialect_(dialect) {}

  const Dialect& dialect() const { return dialect_; }
  Definitions& definitions() { return definitions_; }

  /// One element of an aligned tensor, exactly.
  std::string literal(const Tensor& tensor, int64_t position = 0) const;
  /// What a reduction by `fn` starts from.
  std::string identity(ScalarFn fn, DType dtype) const;

  // Operands are names, literals, calls or elements of arrays.

  /// Any function but `cast`, on operands of `dtype`.
  std::string apply(ScalarFn fn, DType dtype, std::span<const std::string> operands);
  /// For a type that C lacks, it calls a helper such as `f32_from_f16`, which the back end defines.
  std::string cast(DType from, DType to, const std::string& operand);
  std::string bitcast(DType from, DType to, const std::string& operand);

 private:
  /// A call of a helper whose parameters are `a` and `b`.
  std::string call(const std::string& name, DType result, DType parameter, const std::string& body,
                   std::span<const std::string> operands);

  Dialect dialect_;
  Definitions definitions_;
};

/// A composite that works element by element, on operands that broadcast as those of `pointwise`
/// do, and has a better spelling than its decomposition. It fuses like any scalar function.
class ScalarComposite : public Composite {
 public:
  virtual std::string spell(Spelling& spelling, std::span<const std::string> operands) const = 0;
};

}  // namespace foveal::loops
