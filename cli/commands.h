#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace foveal::cli {

/// The command line is wrong, whatever its files hold.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ImageArguments {
  // Settings of the preprocessing. Those in the maps go by their names.
  std::map<std::string, std::string> choices;
  std::map<std::string, std::vector<double>> numbers;
  std::string size;
  std::string resize_to;
  bool is_bgr = false;
  bool flips = false;
  bool swaps_channels = false;

  std::string settings_file;
  std::string frame_size;
  bool reduces_jpeg = false;
  std::string target;  ///< Of `foveal preprocess`.
};

struct Arguments {
  std::string model;
  std::string device = "cpu";
  std::string precision = "f32";
  std::string cache_dir;
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  ImageArguments image;
  int threads = 0;
  bool as_json = false;

  // run
  std::string labels;
  std::vector<std::string> outputs;
  std::string output_dir;
  int top = 5;
  bool all_tensors = false;
  bool check_finite = false;

  // inspect
  std::string html;

  // bench
  int runs = 0;
  bool profile = false;
  double seconds = 2;
  std::string trace;

  // emit-c
  std::string name = "net";
  bool external_weights = false;
  bool openmp = false;
};

/// False if some of its inputs failed, which it has reported.
bool run(const Arguments& arguments);
void inspect(const Arguments& arguments);
void bench(const Arguments& arguments);
void store_preprocess(const Arguments& arguments);
void emit_c(const Arguments& arguments);

}  // namespace foveal::cli
