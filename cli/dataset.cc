#include "dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <random>

#include "folders.h"
#include "progress.h"
#include "read_ahead.h"
#include "text.h"

namespace foveal::cli {
namespace {

size_t bytes_in(const Value& image) {
  switch (image.dtype()) {
    case FOVEAL_FLOAT32: return 4 * image.size();
    case FOVEAL_FLOAT16:
    case FOVEAL_BFLOAT16: return 2 * image.size();
    case FOVEAL_UINT8: return image.size();
    default:
      throw std::runtime_error(
          fmt::format("cannot train on images of {}", foveal_dtype_name(image.dtype())));
  }
}

}  // namespace

void shuffle(std::span<size_t> items, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (size_t i = 1; i < items.size(); ++i) std::swap(items[i], items[random() % (i + 1)]);
}

Dataset::Dataset(const std::string& folder, ImageReader reader) : reader_(std::move(reader)) {
  for (const std::string& subfolder : folders_in(folder)) {
    const std::vector<std::string> files = images_in(subfolder);
    if (files.empty()) {
      tell(subfolder + ": no images, so it is not a class");
      continue;
    }
    for (const std::string& file : files) samples_.push_back({file, std::ssize(classes_), {}});
    classes_.push_back(std::filesystem::path(subfolder).filename().string());
  }
  if (classes_.size() < 2) {
    throw std::runtime_error(
        fmt::format("{}: expected a subfolder of images for each of 2 or more classes, got {}",
                    folder, classes_.size()));
  }
  read_all();
  std::string names;
  for (const Sample& sample : samples_)
    names += std::filesystem::path(sample.file).lexically_relative(folder).string() + '\n';
  listing_ = std::hash<std::string>()(names);
}

void Dataset::read_all() {
  constexpr size_t most_kept_bytes = size_t{1} << 29U;
  Progress progress("reading", std::ssize(samples_));
  ReadAhead<Value> images(samples_.size(), foveal_threads(),
                          [this](size_t index) { return reader_.read(samples_[index].file); });
  std::vector<Sample> readable;
  std::vector<int64_t> shape;
  size_t bytes = 0;
  for (const Sample& sample : samples_) {
    try {
      Value image = images.next();
      if (shape.empty()) shape.assign(image.shape().begin(), image.shape().end());
      if (!std::ranges::equal(shape, image.shape()))
        throw UsageError("the images differ in size, and the model names none: give --size");
      bytes += bytes_in(image);
      readable.push_back(
          {sample.file, sample.label, bytes <= most_kept_bytes ? std::move(image) : Value()});
    } catch (const Error& error) {
      progress.clear();
      tell(fmt::format("{}; it is left out", error.what()));
    }
    progress.advance();
  }
  if (readable.size() < 2) throw std::runtime_error("fewer than 2 images can be read");
  samples_ = std::move(readable);
}

Dataset::Split Dataset::split(double share, uint64_t seed) const {
  std::vector<std::vector<size_t>> by_class(classes_.size());
  for (size_t i = 0; i < samples_.size(); ++i) by_class[samples_[i].label].push_back(i);
  Split parts;
  for (std::vector<size_t>& members : by_class) {
    shuffle(members, seed);
    const auto wanted =
        static_cast<size_t>(std::lround(share * static_cast<double>(members.size())));
    for (size_t i = 0; i < members.size(); ++i)
      (i < wanted && i + 1 < members.size() ? parts.validation : parts.training)
          .push_back(members[i]);
  }
  return parts;
}

Dataset::Batch Dataset::batch(std::span<const size_t> samples) const {
  Batch batch{.labels = Value::zeros(FOVEAL_INT64, {std::ssize(samples)})};
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples_[samples[i]];
    const Value image =
        sample.image.kind() == FOVEAL_TENSOR ? sample.image.shared() : reader_.read(sample.file);
    if (i == 0) {
      std::vector<int64_t> shape(image.shape().begin(), image.shape().end());
      shape.front() = std::ssize(samples);
      batch.images = Value::zeros(image.dtype(), shape);
    }
    if (image.size() * samples.size() != batch.images.size())
      throw std::runtime_error(sample.file + ": its size has changed");
    std::memcpy(static_cast<std::byte*>(batch.images.data()) + i * bytes_in(image), image.data(),
                bytes_in(image));
    batch.labels.elements<int64_t>()[i] = sample.label;
  }
  return batch;
}

}  // namespace foveal::cli
