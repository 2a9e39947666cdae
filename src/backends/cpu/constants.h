#pragma once

#include "backends/cpu/packing.h"
#include "backends/cpu/weights.h"
#include "ir/program.h"

namespace foveal::cpu {

/// The value behind any views, and then each view up to `id`. There may be too many to recurse.
std::vector<Id> view_chain(const Program& program, Id id);

/// Writes the value of constant `id`, dense, to `target`.
void fold_constant(const Program& program, Id id, const WeightStore& store, std::byte* target);

/// Covers the bytes of the literals behind constant `id`, which its fingerprint only names.
Fingerprint hash_literals(const Program& program, Id id, const WeightStore& store);

/// Packs constant `id`. Views of a literal, and a scale for each filter, are read through and never
/// stored.
void pack_constant(const Program& program, Id id, const Packing& packing, const WeightStore& store,
                   std::byte* target);

}  // namespace foveal::cpu
