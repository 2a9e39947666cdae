#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.h"
#include "devices.h"
#include "foveal/bounds.h"
#include "quantize.h"
#include "text.h"
#include "train.h"

namespace foveal::cli {
namespace {

enum ExitStatus : uint8_t { success = 0, failure = 1, wrong_usage = 2 };

CLI::Validator positive() { return CLI::Range(1, 1'000'000'000).description(""); }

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
  const auto text = [&](const std::string& flag, std::string& value, const char* help) {
    return command->add_option(flag, value, help)->group(group);
  };
  const auto choice = [&](const std::string& name, const char* help) {
    return text("--" + name, image.choices[name], help);
  };
  const auto numbers = [&](const char* flag, const char* name, const char* help) {
    add_list(command, flag, image.numbers[name], help)->delimiter(',')->group(group);
  };
  const auto flag = [&](const char* name, bool& value, const char* help) {
    command->add_flag(name, value, help)->group(group);
  };
  text("--preprocess", image.settings_file,
       "Settings as JSON, or a preprocessor_config.json; default: the model's own");
  text("--size", image.size, "SIDE or HEIGHTxWIDTH; default: the model's");
  choice("fit", "crop (the default) keeps proportions and the centre")
      ->check(CLI::IsMember({"crop", "stretch", "letterbox"}));
  numbers("--mean", "mean", "Subtracted from pixels of 0 to 255: N or N,N,N");
  numbers("--std", "std", "What they are then divided by");
  flag("--bgr", image.is_bgr, "The model takes blue first; so do --mean, --std and --fill");
  flag("--reduce-jpeg", image.reduces_jpeg, "Decode large JPEGs at 1/2, 1/4 or 1/8 of their size");
  choice("interpolation", "nearest, bilinear, area, antialias or bicubic");
  text("--resize-to", image.resize_to, "The size to fit, before --size is cut out");
  choice("anchor", "centre (the default), centre_floor or corner");
  numbers("--crop", "crop", "LEFT,TOP,RIGHT,BOTTOM");
  numbers("--rotate", "rotate", "Clockwise: 90, 180 or 270");
  flag("--flip", image.flips, "Left for right");
  numbers("--pad", "pad", "N or TOP,BOTTOM,LEFT,RIGHT, within --size");
  choice("border", "What pads: constant (the default), edge or mirror");
  numbers("--fill", "fill", "The constant: N or N,N,N");

  group = "Camera frames";
  choice("format", "Files are .npy frames: nv12, i420, yuyv, bgra...");
  text("--frame-size", image.frame_size, "Files are raw frames of HEIGHTxWIDTH");
  choice("color", "bt601 (the default), bt709, bt601_full or bt709_full");
  numbers("--matrix", "matrix", "Or nine numbers that give RGB, row by row");
  numbers("--input-bias", "input_bias", "Subtracted before the matrix");
  numbers("--output-bias", "output_bias", "Added after it");
  flag("--swap-channels", image.swaps_channels, "Red for blue, or U for V");
}

void add_limit_option(CLI::App* command) {
  using Limits = std::vector<std::pair<std::string, int64_t>>;
  const auto apply = [](const Limits& limits) {
    for (const auto& [name, value] : limits) {
      if (foveal_set_limit(name.c_str(), value) != FOVEAL_OK)
        throw CLI::ValidationError("--limit", foveal_last_error());
    }
  };
  command
      ->add_option_function<Limits>("--limit", apply,
                                    "Move tensor_bytes, rank, nodes, nesting or steps")
      ->type_name("NAME=NUMBER")
      ->delimiter('=')
      ->allow_extra_args(false);
}

void add_device_options(CLI::App* command, Arguments& arguments) {
  command->add_option("--device", arguments.device, "One of `foveal devices`; default: cpu");
  command->add_option("--precision", arguments.precision, "Default: f32");
  command->add_option("--cache-dir", arguments.cache_dir,
                      "Where packed weights and compiled kernels may be kept");
}

void add_model_options(CLI::App* command, Arguments& arguments) {
  command->add_option("MODEL", arguments.model, "An ONNX or TFLite file")->required();
  command->add_option("INPUT", arguments.inputs,
                      "Images, folders, .npy files, NAME=FILE or NAME=NUMBER");
  command->add_option("--threads", arguments.threads, "Default: every CPU")->check(positive());
  add_device_options(command, arguments);
  add_image_options(command, arguments.image);
}

void add_run_options(CLI::App* run, Arguments& arguments) {
  run->add_option("--labels", arguments.labels, "A file of class names, one a line");
  run->add_option("--top", arguments.top, "How many classes to print; default: 5")
      ->check(positive());
  CLI::Option* output = add_list(run, "--output", arguments.outputs, "Any tensor, by name");
  run->add_flag("--all-tensors", arguments.all_tensors, "Every tensor that a node computes")
      ->excludes(output);
  run->add_option("--output-dir", arguments.output_dir, "Write each output there as NAME.npy");
  run->add_flag("--check-finite", arguments.check_finite,
                "Fail at the first NaN or infinity, naming its node");
}

void add_bench_options(CLI::App* bench, Arguments& arguments) {
  CLI::Option* runs = bench->add_option("--runs", arguments.runs, "How many to time");
  runs->check(positive());
  bench->add_option("--seconds", arguments.seconds, "Or for how long; default: 2")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->excludes(runs);
  bench->add_flag("--profile", arguments.profile, "Also time each step");
  bench->add_option("--trace", arguments.trace, "Write a Chrome trace to this file");
}

void add_emit_options(CLI::App* emit, Arguments& arguments) {
  emit->add_option("MODEL", arguments.model, "An ONNX or TFLite file")->required();
  emit->add_option("INPUT", arguments.inputs, "NAME=NUMBER or NAME=FILE: inputs to build in");
  emit->add_option("-o,--output-dir", arguments.output_dir, "The folder to write")->required();
  emit->add_option("--name", arguments.name, "Of the files, and of all in them; default: net");
  emit->add_flag("--external-weights", arguments.external_weights, "Write them to a binary file");
  emit->add_flag("--openmp", arguments.openmp, "Use all cores, with a larger arena");
  add_image_options(emit, arguments.image);
}

CLI::App* add_quantize_command(CLI::App& app, Arguments& arguments, QuantizeArguments& settings) {
  CLI::App* command = add_command(app, "quantize", "Write a smaller, faster model", arguments);
  QuantizeOptions& options = settings.options;
  command->add_option("MODEL", arguments.model, "An ONNX file")->required();
  command->add_option("INPUT,--calibration", arguments.inputs,
                      "Calibration data: images, .npy files, folders, NAME=FILE or NAME=NUMBER");
  command->add_option("-o,--output", settings.output, "The ONNX file to write")->required();
  command->add_option("--mode", settings.mode, "All but the default, int8, change weights alone")
      ->check(CLI::IsMember({"int8", "int8-weights", "int4-weights", "pruned"}));
  command
      ->add_option("--max-error", options.max_error,
                   "Leave sensitive layers in float to keep within this, such as 0.02")
      ->check(CLI::PositiveNumber.description(""));
  add_list(command, "--keep-float", settings.keep_float, "A layer to leave in float, by name");
  command->add_option("--ranges", settings.ranges, "Of activations; default: least-error")
      ->check(CLI::IsMember({"least-error", "min-max", "percentile"}));
  command->add_option("--percentile", options.percentile, "For those ranges; default: 99.999")
      ->check(CLI::Range(50.0, 100.0).description(""));
  command->add_option("--activations", settings.activations, "Default: uint8; int8 is symmetric")
      ->check(CLI::IsMember({"uint8", "int8"}));
  command->add_option("--block-size", options.block_size, "Of int4 weights; default: 32")
      ->check(positive());
  command->add_flag("--no-bias-correction", options.no_bias_correction, "Leave biases as they are");
  command->add_flag("--no-ranking", options.no_ranking, "Skip finding the most sensitive layers");
  command->add_option("--threads", arguments.threads, "Default: every CPU")->check(positive());
  add_image_options(command, arguments.image);
  return command;
}

CLI::App* add_train_command(CLI::App& app, Arguments& common, TrainArguments& arguments) {
  CLI::App* train =
      add_command(app, "train", "Fine-tune a classifier on folders of images", common);
  train->add_option("MODEL", common.model, "An ONNX file")->required();
  train->add_option("DATA", arguments.data, "A folder with one subfolder for each class")
      ->required();
  train->add_option("-o,--output", arguments.output, "The ONNX file to write")->required();
  train->add_option("--epochs", arguments.epochs, "Default: 5")->check(positive());
  train->add_option("--batch", arguments.batch, "The most images in a step; default: 32")
      ->check(positive());
  train->add_option("--validation", arguments.validation, "The share set aside; default: 0.2")
      ->check(CLI::Range(0.0, 0.9).description(""));
  train->add_option("--optimizer", arguments.optimizer, "Default: adamw; sgd has momentum 0.9")
      ->check(CLI::IsMember({"adamw", "adam", "sgd"}));
  const CLI::Validator amount = CLI::Range(0.0, 1e9).description("");
  train->add_option("--lr", arguments.rate, "Default: 0.0003, or 0.003 with sgd or --head-only")
      ->check(amount);
  train->add_option("--weight-decay", arguments.weight_decay, "Default: none")->check(amount);
  train->add_option("--clip-norm", arguments.clip_norm, "The most for the gradient's norm")
      ->check(amount);
  add_list(train, "--freeze", arguments.freeze,
           "Keep the weights whose names match, as in 'conv1.*'");
  train->add_flag("--new-head", arguments.new_head,
                  "Replace the last layer even if it has as many classes");
  train->add_flag("--head-only", arguments.head_only, "Train a new last layer, and nothing else");
  train->add_option("--seed", arguments.seed, "Of the split, the order and dropout");
  train->add_flag("--resume", arguments.resume, "Go on from OUTPUT.checkpoint, if it is there");
  train
      ->add_option("--checkpoint-seconds", arguments.checkpoint_seconds,
                   "Between checkpoints within an epoch; default: 60")
      ->check(amount);
  train->add_option("--threads", common.threads, "Default: every CPU")->check(positive());
  add_device_options(train, common);
  add_image_options(train, common.image);
  return train;
}

CLI::App* add_devices_command(CLI::App& app, Arguments& common, DeviceArguments& arguments) {
  CLI::App* command =
      add_command(app, "devices", "List the devices, or check their results", common);
  CLI::Option* absent =
      command->add_flag("--absent", arguments.lists_absent, "Only say why back ends did not load");
  command
      ->add_option_function<std::string>(
          "--check", [&](const std::string& device) { arguments.checked = device; },
          "Compare a device, or else all, with the plain evaluator")
      ->type_name("[DEVICE]")
      ->expected(0, 1)
      ->excludes(absent);
  return command;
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
  CLI::App* storing = app.add_subcommand("preprocess", "Show or save how a model takes images");
  storing->add_option("MODEL", arguments.model, "An ONNX file")->required();
  storing->add_option("-o,--output", arguments.image.target, "Save a copy with the settings here");
  add_image_options(storing, arguments.image);
  CLI::App* emitting = add_command(app, "emit-c", "Compile a model to plain C", arguments);
  QuantizeArguments quantization;
  CLI::App* quantizing = add_quantize_command(app, arguments, quantization);
  TrainArguments for_training;
  const CLI::App* training = add_train_command(app, arguments, for_training);
  DeviceArguments for_devices;
  const CLI::App* listing = add_devices_command(app, arguments, for_devices);
  for (CLI::App* command : {running, inspecting, timing}) add_model_options(command, arguments);
  for (CLI::App* command : {inspecting, timing, emitting}) {
    add_list(command, "--shape", arguments.shapes, "An input's shape, such as x=1x3x224x224");
  }
  for (CLI::App* command : app.get_subcommands({})) {
    if (command->get_option_no_throw("MODEL") != nullptr) add_limit_option(command);
  }
  inspecting
      ->add_option("--html", arguments.html,
                   "Run it, and write a page with the graph, steps and memory plan")
      ->type_name("FILE")
      ->excludes("--json");
  add_run_options(running, arguments);
  add_bench_options(timing, arguments);
  add_emit_options(emitting, arguments);

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
  }
  if (quantizing->parsed()) return quantize(arguments, quantization), success;
  if (training->parsed()) return train(arguments, for_training), success;
  if (running->parsed()) return run(arguments) ? success : failure;
  if (emitting->parsed()) return emit_c(arguments), success;
  if (storing->parsed()) return store_preprocess(arguments), success;
  if (listing->parsed()) return describe_devices(arguments, for_devices) ? success : failure;
  (inspecting->parsed() ? inspect : bench)(arguments);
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
