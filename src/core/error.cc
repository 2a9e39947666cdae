#include "core/error.h"

namespace foveal {

Error Error::within(std::string_view place) const {
  return {code_, fmt::format("{}: {}", place, what())};
}

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

}  // namespace foveal
