#include "ir/window_bounds.h"

#include <algorithm>

namespace foveal {

Window bounded_window(Window window, Type input) {
  for (int axis = 1; WindowAxis & along : window) {
    int64_t& extent = input.shape[axis++];
    extent =
        WindowAxis{1, 1, 1, along.pad_low, along.pad_high, along.input_dilation}.positions(extent);
    for (int64_t* step : {&along.stride, &along.dilation, &along.input_dilation})
      *step = std::min(*step, extent);
  }
  try {
    input.check();
  } catch (const Error& error) {
    throw error.within("the input with its padding");
  }
  return window;
}

}  // namespace foveal
