#include "ops/fetch.h"

namespace foveal::ops {
namespace {

Tensor fetch_scalar(Value scalar) {
  require(scalar.size() == 1, "expected one number, got {}", scalar.type());
  return scalar.fetch();
}

}  // namespace

Dims fetch_dims(Value list) {
  require(list.size() <= Dims::capacity, "expected at most {} integers, got {}", Dims::capacity,
          list.type());
  return Dims(list.fetch().to_ints());
}

int64_t fetch_integer(Value scalar) { return fetch_scalar(scalar).to_ints().front(); }
double fetch_number(Value scalar) { return fetch_scalar(scalar).to_doubles().front(); }

}  // namespace foveal::ops
