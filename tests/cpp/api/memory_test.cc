#include "foveal/memory.hpp"

#include <dlpack/dlpack.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "tiny_model.h"

namespace foveal::test {
namespace {

using Floats = std::vector<float>;

TEST(Memory, OfADescriptorIsSharedAndOutlivesIt) {
  const int descriptor = memfd_create("tensor", 0);
  ASSERT_EQ(ftruncate(descriptor, 5008), 0);
  std::array written{map_tensor(FOVEAL_FLOAT32, {1, 2}, descriptor, 5000)};
  const Value read = map_tensor(FOVEAL_FLOAT32, {2}, descriptor, 5000, false);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "needs 5012 bytes",
                    [&] { map_tensor(FOVEAL_FLOAT32, {3}, descriptor, 5000); }));
  close(descriptor);
  dense_layer().load().run_into({floats({1, 2}, {0, 3})}, written);
  EXPECT_EQ(elements_of<float>(read), (Floats{19, 2}));
}

TEST(Memory, MakesTheRoundTripThroughDLPack) {
  DLManagedTensor* managed = to_dlpack(floats({2}, {1, 2}));
  const void* data = managed->dl_tensor.data;
  const Value back = from_dlpack(managed);
  EXPECT_EQ(back.data(), data);
  EXPECT_EQ(elements_of<float>(back), (Floats{1, 2}));
}

TEST(Memory, FromDLPackIsDeletedOnceUnlessRefused) {
  std::array<float, 5> numbers{0, 1, 2, 3, 4};
  std::array<int64_t, 2> shape{2, 2};
  std::array<int64_t, 2> strides{1, 2};
  int deletions = 0;
  DLManagedTensor managed{{numbers.data(),
                           {kDLVulkan, 0},
                           2,
                           {kDLFloat, 32, 1},
                           shape.data(),
                           strides.data(),
                           sizeof(float)},
                          &deletions,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  EXPECT_TRUE(fails(FOVEAL_UNSUPPORTED, "device 7", [&] { from_dlpack(&managed); }));
  managed.dl_tensor.device.device_type = kDLCPU;
  EXPECT_EQ(elements_of<float>(from_dlpack(&managed)), (Floats{1, 3, 2, 4}));
  managed.dl_tensor.strides = nullptr;
  EXPECT_EQ(elements_of<float>(from_dlpack(&managed)), (Floats{1, 2, 3, 4}));
  managed.dl_tensor.dtype.lanes = 4;
  EXPECT_TRUE(fails(FOVEAL_UNSUPPORTED, "4 lanes", [&] { from_dlpack(&managed); }));
  EXPECT_EQ(deletions, 2);
}

}  // namespace
}  // namespace foveal::test
