#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.h"
#include "foveal/foveal.h"
#include "text.h"

namespace foveal::cli {
namespace {

enum ExitStatus : uint8_t { success = 0, failure = 1, wrong_usage = 2 };

const CLI::Validator positive = CLI::Range(1, 1'000'000'000).description("");

CLI::App* add_command(CLI::App& app, const char* name, const char* purpose, Arguments& arguments) {
  CLI::App* command = app.add_subcommand(name, purpose);
  command->add_flag("--json", arguments.as_json, "Print JSON");
  return command;
}

/// An option that may be repeated, and never swallows the arguments after it.
template <class T>
CLI::Option* add_list(CLI::App* command, const char* name, std::vector<T>& items,
                      const char* help) {
  return command->add_option(name, items, help)->allow_extra_args(false);
}

void add_image_options(CLI::App* command, ImageArguments& image) {
  const char* group = "Images";
  command->add_option("--size", image.size, "SIDE or HEIGHTxWIDTH; default: the model's")
      ->group(group);
  command->add_option("--fit", image.fit, "crop (the default) keeps proportions and the centre")
      ->check(CLI::IsMember({"crop", "stretch"}))
      ->group(group);
  add_list(command, "--mean", image.mean, "Subtracted from pixels of 0 to 255: N or N,N,N")
      ->delimiter(',')
      ->group(group);
  add_list(command, "--std", image.std, "What they are then divided by")
      ->delimiter(',')
      ->group(group);
  command->add_flag("--bgr", image.is_bgr, "The model takes blue first; so do --mean and --std")
      ->group(group);
}

void add_model_options(CLI::App* command, Arguments& arguments) {
  command->add_option("MODEL", arguments.model, "An ONNX or TFLite file")->required();
  command->add_option("INPUT", arguments.inputs,
                      "Images, folders, .npy files, NAME=FILE or NAME=NUMBER");
  command->add_option("--threads", arguments.threads, "Default: every CPU")->check(positive);
  command->add_option("--device", arguments.device, "One of `foveal devices`; default: cpu");
  command->add_option("--precision", arguments.precision, "Default: f32");
  command->add_option("--cache-dir", arguments.cache_dir, "Where packed weights may be kept");
  add_image_options(command, arguments.image);
}

void add_run_options(CLI::App* run, Arguments& arguments) {
  run->add_option("--labels", arguments.labels, "A file of class names, one a line");
  run->add_option("--top", arguments.top, "How many classes to print; default: 5")->check(positive);
  CLI::Option* output = add_list(run, "--output", arguments.outputs, "Any tensor, by name");
  run->add_flag("--all-tensors", arguments.all_tensors, "Every tensor that a node computes")
      ->excludes(output);
  run->add_option("--output-dir", arguments.output_dir, "Write each output there as NAME.npy");
  run->add_flag("--check-finite", arguments.check_finite,
                "Fail at the first NaN or infinity, naming its node");
}

void add_bench_options(CLI::App* bench, Arguments& arguments) {
  CLI::Option* runs = bench->add_option("--runs", arguments.runs, "How many to time");
  runs->check(positive);
  bench->add_option("--seconds", arguments.seconds, "Or for how long; default: 2")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->excludes(runs);
  bench->add_flag("--profile", arguments.profile, "Also time each step");
  bench->add_option("--trace", arguments.trace, "Write a Chrome trace to this file");
}

ExitStatus dispatch(int count, char** words) {
  Arguments arguments;
  CLI::App app("Runs neural networks.", "foveal");
  app.set_version_flag("--version", foveal_version());
  app.require_subcommand(0, 1);
  CLI::App* running = add_command(app, "run", "Run a model on images or arrays", arguments);
  CLI::App* inspecting =
      add_command(app, "inspect", "Show types, shapes, operation counts and memory", arguments);
  CLI::App* timing = add_command(app, "bench", "Measure a model's latency", arguments);
  add_command(app, "devices", "List the devices that models can run on", arguments);
  for (CLI::App* command : {running, inspecting, timing}) add_model_options(command, arguments);
  for (CLI::App* command : {inspecting, timing}) {
    add_list(command, "--shape", arguments.shapes, "An input's shape, such as x=1x3x224x224");
  }
  add_run_options(running, arguments);
  add_bench_options(timing, arguments);

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
  }
  if (running->parsed()) return run(arguments) ? success : failure;
  (inspecting->parsed() ? inspect : timing->parsed() ? bench : list_devices)(arguments);
  return success;
}

}  // namespace
}  // namespace foveal::cli

int main(int count, char** words) {
  using namespace foveal::cli;
  try {
    const ExitStatus status = dispatch(count, words);
    flush_output();
    return status;
  } catch (const UsageError& error) {
    tell(error.what());
    return wrong_usage;
  } catch (const std::exception& error) {
    tell(error.what());
    return failure;
  }
}
