#pragma once

#include "core/tensor.h"

struct jpeg_decompress_struct;

namespace foveal::image {

/// The picture at an eighth of its size, from the mean of each block, once libjpeg has read the
/// header. It skips the other coefficients several at a time, where libjpeg would decode each.
/// False if the file is not plain sequential grey or YCbCr, or is damaged: libjpeg judges those.
bool decode_block_means(const jpeg_decompress_struct& jpeg, const Tensor& rgb);

}  // namespace foveal::image
