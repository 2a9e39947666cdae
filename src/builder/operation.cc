#include "builder/operation.h"

#include <atomic>

#include "library/user_operators.h"

namespace foveal {
namespace {

uint64_t new_identity() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

}  // namespace

Operation::Operation(const library::Entry& entry)
    : name_(library::full_name(entry)), entry_(&entry), identity_(new_identity()) {}

Operation::Operation(std::string name, Trace trace)
    : name_(std::move(name)), trace_(std::move(trace)), identity_(new_identity()) {}

Error naming(const Operation& operation, const Error& error) {
  const bool is_named = std::string_view(error.what()).starts_with(operation.name() + ": ");
  return is_named ? error : error.within(operation.name());
}

}  // namespace foveal
