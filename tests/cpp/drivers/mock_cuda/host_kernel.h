// What the mock and a kernel that is compiled for the host know of each other.
#pragma once

namespace mock_cuda {

struct Triple {
  unsigned x, y, z;
};

/// Of the thread that runs now.
struct Position {
  Triple thread, block, block_size;
  void (*barrier)();
};

struct HostKernel {
  int parameter_count;
  const unsigned* parameter_bytes;
  void (*run)(void** arguments);
};

}  // namespace mock_cuda
