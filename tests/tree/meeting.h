// A reduce hook for workers that are threads, each with a context of its own. It goes through host
// memory.
#pragma once

#include <condition_variable>
#include <mutex>

#include "support/backend.h"

#if ROWPART_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace rowpart_test {

class Meeting {
 public:
  Meeting(size_t workers, bool on_gpu) : workers_(workers), on_gpu_(on_gpu) {}

  static int Hook(void *state, int64_t *values, int64_t count, rowpart_reduction operation,
                  void *stream) {
    Meeting &self = *static_cast<Meeting *>(state);
    std::vector<int64_t> mine(count);
    self.Copy(mine.data(), values, count, stream);
    if (!self.Reduce(mine, operation)) return 1;
    self.Copy(values, mine.data(), count, stream);
    return 0;
  }

  int rounds() const { return rounds_; }

 private:
  void Copy(int64_t *to, const int64_t *from, int64_t count, [[maybe_unused]] void *stream) const {
    if (!on_gpu_) std::copy_n(from, count, to);
#if ROWPART_HAS_CUDA
    if (!on_gpu_) return;
    cudaMemcpyAsync(to, from, count * sizeof *to, cudaMemcpyDefault, cudaStream_t(stream));
    EXPECT_EQ(cudaStreamSynchronize(cudaStream_t(stream)), cudaSuccess);
#endif
  }

  // False if the workers are out of step, or a sum overflows.
  bool Reduce(std::vector<int64_t> &mine, rowpart_reduction operation) {
    std::unique_lock lock(mutex_);
    if (arrived_++ == 0) {
      so_far_ = mine;
    } else if (so_far_.size() != mine.size()) {
      is_sound_ = false;
    } else {
      for (size_t i = 0; i < mine.size(); ++i) {
        if (operation == ROWPART_REDUCE_MAX)
          so_far_[i] = std::max(so_far_[i], mine[i]);
        else if (__builtin_add_overflow(so_far_[i], mine[i], &so_far_[i]))
          is_sound_ = false;
      }
    }
    const int round = rounds_;
    if (arrived_ == workers_) {
      result_ = so_far_;
      arrived_ = 0;
      ++rounds_;
      all_came_.notify_all();
    }
    if (!all_came_.wait_for(lock, std::chrono::minutes(2), [&] { return rounds_ > round; }))
      return false;
    mine = result_;
    return is_sound_;
  }

  const size_t workers_;
  const bool on_gpu_;
  std::mutex mutex_;
  std::condition_variable all_came_;
  size_t arrived_ = 0;
  int rounds_ = 0;
  bool is_sound_ = true;
  std::vector<int64_t> so_far_, result_;
};

}  // namespace rowpart_test
