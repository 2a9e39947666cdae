// Modules and launches. What the real NVRTC makes is checked but not run. The mock NVRTC hands its
// source on, which the host's compiler then builds, and each thread of a block is a coroutine.
#include <dlfcn.h>
#include <elf.h>
#include <nvrtc.h>
#include <ucontext.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "host_kernel.h"
#include "mock.h"

struct _nvrtcProgram {
  std::string image;
};

struct CUfunc_st {
  const mock_cuda::HostKernel* kernel = nullptr;
  mock_cuda::Position* position = nullptr;
};

struct CUmod_st {
  std::string image;
  void* library = nullptr;
  std::map<std::string, CUfunc_st> functions;
};

namespace mock_cuda {
namespace {

constexpr std::string_view source_mark = "// For the host.\n";

/// The word before the parameters, on the lines that start a kernel.
std::vector<std::string> kernel_names(const std::string& source) {
  std::vector<std::string> names;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("KERNEL(") && !line.starts_with("extern \"C\" __global__")) continue;
    line.erase(line.find('(', line.find(' ')));
    names.push_back(line.substr(line.rfind(' ') + 1));
  }
  return names;
}

void* build_for_host(std::string source) {
  for (const std::string& name : kernel_names(source)) {
    source +=
        "\nextern \"C\" const auto mock_" + name + " = mock_describe<" + name + ">(" + name + ");";
  }
  std::string folder = std::filesystem::temp_directory_path() / "mock_cuda_XXXXXX";
  MOCK_REQUIRE(mkdtemp(folder.data()) != nullptr);
  std::ofstream(folder + "/kernels.cc") << source;
  const std::string command =
      "cd '" + folder + "' && " MOCK_COMPILE_COMMAND " kernels.cc -o kernels.so";
  MOCK_REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor)
  void* library = dlopen((folder + "/kernels.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  MOCK_REQUIRE(library != nullptr);
  std::filesystem::remove_all(folder);
  return library;
}

/// Runs the threads of blocks, each up to the next barrier in turn.
class Block {
 public:
  Block(const CUfunc_st& function, void** arguments)
      : position_(*function.position), kernel_(*function.kernel), arguments_(arguments) {
    running = this;
    position_.barrier = [] { running->wait(); };
  }

  void run(Triple index, Triple size) {
    position_.block = index;
    position_.block_size = size;
    const unsigned count = size.x * size.y * size.z;
    threads_.resize(count);
    waiting_ = 0;
    start(0);
    const bool has_barriers = waiting_ > 0;
    for (unsigned thread = 1; thread < count; ++thread) {
      has_barriers ? start(thread) : call(thread);
    }
    while (waiting_ > 0) {
      MOCK_REQUIRE(waiting_ == count);  // Or some threads skipped a barrier.
      waiting_ = 0;
      for (unsigned thread = 0; thread < count; ++thread) resume(thread);
    }
  }

 private:
  static constexpr size_t stack_bytes = 256 << 10;
  static inline Block* running = nullptr;
  static inline char stacks[1024][stack_bytes];

  void wait() {
    MOCK_REQUIRE(current_ != nullptr);  // Or the first thread met no barrier.
    ++waiting_;
    swapcontext(current_, &scheduler_);
  }
  void select(unsigned thread) {
    const Triple size = position_.block_size;
    position_.thread = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
  }
  void call(unsigned thread) {
    select(thread);
    current_ = nullptr;
    kernel_.run(arguments_);
  }
  void start(unsigned thread) {
    ucontext_t& context = threads_[thread];
    getcontext(&context);
    context.uc_stack = {.ss_sp = stacks[thread], .ss_size = stack_bytes};
    context.uc_link = &scheduler_;
    makecontext(&context, [] { running->kernel_.run(running->arguments_); }, 0);
    resume(thread);
  }
  void resume(unsigned thread) {
    select(thread);
    current_ = &threads_[thread];
    swapcontext(&scheduler_, current_);
  }

  Position& position_;
  const HostKernel& kernel_;
  void** arguments_;
  std::vector<ucontext_t> threads_;
  ucontext_t scheduler_{};
  ucontext_t* current_ = nullptr;
  unsigned waiting_ = 0;
};

}  // namespace
}  // namespace mock_cuda

using namespace mock_cuda;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  MOCK_REQUIRE(has_context());
  const auto* text = static_cast<const char*>(image);
  if (std::strncmp(text, ELFMAG, SELFMAG) == 0) {
    const auto& header = *static_cast<const Elf64_Ehdr*>(image);
    *module = new CUmod_st{{text, header.e_shoff}};
    count("cubins");
  } else if (std::strstr(text, "\n.target sm_")) {
    *module = new CUmod_st{text};
    count("PTX modules");
  } else if (std::string_view(text).starts_with(source_mark)) {
    *module = new CUmod_st{.library = build_for_host(text)};
  } else {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  MOCK_REQUIRE(has_context());
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = &module->functions[name];
  if (!module->library) {
    const auto has = [&](const std::string& text) {
      return module->image.find(text) != std::string::npos;
    };
    return has(".text." + std::string(name) + '\0') || has(".entry " + std::string(name) + '(')
               ? CUDA_SUCCESS
               : CUDA_ERROR_NOT_FOUND;
  }
  **function = {
      static_cast<HostKernel*>(dlsym(module->library, ("mock_" + std::string(name)).c_str())),
      static_cast<Position*>(dlsym(module->library, "mock_position"))};
  return (*function)->kernel ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned,
                        CUstream stream, void** arguments, void**) {
  MOCK_REQUIRE(grid_x - 1 < INT32_MAX && grid_y - 1 < 65535 && grid_z - 1 < 65535);
  MOCK_REQUIRE(block_x * block_y * block_z - 1 < 1024 && block_z <= 64);
  count("kernel launches");
  // A launch copies its arguments.
  std::vector<uint64_t> values(function->kernel ? function->kernel->parameter_count : 0);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&values[i], arguments[i], function->kernel->parameter_bytes[i]);
  }
  enqueue(stream, [=, function = *function]() mutable {
    if (!function.kernel) return;
    std::vector<void*> pointers;
    for (uint64_t& value : values) pointers.push_back(&value);
    Block block(function, pointers.data());
    for (unsigned i = 0; i < grid_x * grid_y * grid_z; ++i) {
      block.run({i % grid_x, i / grid_x % grid_y, i / grid_x / grid_y},
                {block_x, block_y, block_z});
    }
  });
  return CUDA_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult) { return "NVRTC_ERROR"; }
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = *minor = 0;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetSupportedArchs(int* capabilities) {
  *capabilities = 70;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{std::string(source_mark) + source};
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
  *bytes = program->image.size();
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  program->image.copy(image, std::string::npos);
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }
