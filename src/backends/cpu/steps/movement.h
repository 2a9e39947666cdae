#pragma once

#include "backends/cpu/builder.h"

namespace foveal::cpu {

std::unique_ptr<Kernel> make_copy_kernel(const Layout& from, const Layout& to, DType dtype);
/// For weights that are not constant.
std::unique_ptr<Kernel> make_pack_kernel(const Layout& weights, const Packing& packing);

void add_view(Builder& builder, Id id);
void add_concat(Builder& builder, Id id);
void add_pad(Builder& builder, Id id);
/// For a gather from 256 bytes, with the cast of its indices from 8 bits.
void add_byte_lookup(Builder& builder, const Group& group);
void add_gather(Builder& builder, Id id);
void add_scatter(Builder& builder, Id id);

}  // namespace foveal::cpu
