// Queues a frame after another on a stream, with a callback and a timeout for each.
#include <foveal/builder.hpp>
#include <foveal/streams.hpp>
#include <iostream>

int main() try {
  foveal::Builder builder;
  const foveal::Value x = builder.input("x", FOVEAL_FLOAT32, {1});
  builder.output("y", x * x);
  builder.finish();
  const foveal::Model model = builder.compile();

  const foveal::Stream stream;
  std::vector<foveal::Future> runs;
  for (int frame = 0; frame < 3; ++frame) {
    const auto number = static_cast<float>(frame + 1);
    const auto report = [frame](const foveal::Future& /*finished*/) {
      std::cout << "frame " << frame << " ended\n";
    };
    runs.push_back(foveal::run_async(
        model, {foveal::Value::copy({1}, &number)},
        {.stream = &stream, .timeout = std::chrono::seconds(60), .on_completion = report}));
  }
  stream.synchronize();
  for (const foveal::Future& run : runs) std::cout << run.get()[0].elements<float>()[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
