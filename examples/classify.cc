// Prints the class that an ImageNet classifier gives to a photo.
#include <algorithm>
#include <array>
#include <foveal/foveal.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " MODEL PHOTO\n";
    return 2;
  }
  const std::array mean{123.675, 116.28, 103.53};
  const std::array deviation{58.395, 57.12, 57.375};
  const auto preprocess = foveal::Model::preprocess({.height = 224,
                                                     .width = 224,
                                                     .fit = "crop",
                                                     .mean = mean.data(),
                                                     .mean_count = mean.size(),
                                                     .std = deviation.data(),
                                                     .std_count = deviation.size()});
  const auto model = foveal::Model::load(argv[1]);

  const auto outputs = model.run(preprocess.run({foveal::read_image(argv[2])}));
  const std::span<float> scores = outputs.at(0).elements<float>();
  std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
