// An array in the context's device memory, between guard bytes.
#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "rowpart/rowpart.h"

namespace rowpart_test {

// For set-up code, where a failure leaves nothing to test.
inline void Must(rowpart_context *context, rowpart_status status) {
  if (status != ROWPART_OK) throw std::runtime_error(rowpart_context_error(context));
}

template <class T>
std::vector<T> Download(rowpart_context *context, const T *device, size_t count) {
  std::vector<T> host(count);
  Must(context, rowpart_download(context, host.data(), device, count * sizeof(T)));
  return host;
}

template <class T>
class Buffer {
 public:
  static constexpr uint8_t kPoison = 0xA5;

  // Every byte starts as kPoison, so that an element left unwritten shows.
  Buffer(rowpart_context *context, size_t count) : context_(context), count_(count) {
    Must(context, rowpart_allocate(context, bytes() + 2 * kGuardBytes, &block_));
    Must(context, rowpart_fill(context, block_, kPoison, bytes() + 2 * kGuardBytes));
  }
  Buffer(rowpart_context *context, const std::vector<T> &host) : Buffer(context, host.size()) {
    Write(host);
  }
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;

  ~Buffer() {
    const std::vector<uint8_t> intact(kGuardBytes, kPoison);
    for (const size_t at : {size_t{0}, kGuardBytes + bytes()}) {
      std::vector<uint8_t> guard(kGuardBytes);
      const void *device = static_cast<char *>(block_) + at;
      EXPECT_EQ(rowpart_download(context_, guard.data(), device, kGuardBytes), ROWPART_OK)
          << rowpart_context_error(context_);
      EXPECT_EQ(guard, intact) << "written " << (at ? "past the end" : "before the start");
    }
    rowpart_free(context_, block_);
  }

  T *data() const { return reinterpret_cast<T *>(static_cast<char *>(block_) + kGuardBytes); }
  size_t size() const { return count_; }
  std::vector<T> Read() const { return Download(context_, data(), count_); }
  void Write(const std::vector<T> &host) {
    if (host.size() > count_) throw std::length_error("more elements than the buffer holds");
    Must(context_, rowpart_upload(context_, data(), host.data(), host.size() * sizeof(T)));
  }

 private:
  static constexpr size_t kGuardBytes = 256;
  size_t bytes() const { return count_ * sizeof(T); }

  rowpart_context *context_;
  size_t count_;
  void *block_ = nullptr;
};

}  // namespace rowpart_test
