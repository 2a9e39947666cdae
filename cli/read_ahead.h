#pragma once

#include <deque>
#include <functional>
#include <future>
#include <utility>

namespace foveal::cli {

/// Makes items 0 to `count - 1` on other threads, at most `depth` ahead of their use.
template <class Item>
class ReadAhead {
 public:
  ReadAhead(size_t count, size_t depth, std::function<Item(size_t)> make)
      : make_(std::move(make)), count_(count) {
    for (size_t i = 0; i < depth; ++i) start_another();
  }

  /// The next item, in order. Throws what making it threw, and may then be called again.
  Item next() {
    std::future<Item> item = std::move(pending_.front());
    pending_.pop_front();
    item.wait();
    start_another();
    return item.get();
  }

 private:
  void start_another() {
    if (started_ < count_) pending_.push_back(std::async(std::launch::async, make_, started_++));
  }

  std::function<Item(size_t)> make_;
  size_t count_;
  size_t started_ = 0;
  std::deque<std::future<Item>> pending_;
};

}  // namespace foveal::cli
