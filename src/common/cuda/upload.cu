#include "common/cuda/upload.cuh"

#include <cstring>

namespace rp {
namespace {

// A launch copies all of its parameter, however little of it is used, so there are two sizes.
constexpr size_t small_words = 1024, large_words = 8176;

template <size_t Words>
struct inline_words {
  uint32_t words[Words];
};

template <size_t Words>
__global__ void store_words(uint32_t *to, uint32_t count,
                            const __grid_constant__ inline_words<Words> from) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t word = from.words[min(i, count - 1)];
  await_previous_kernel();
  if (i < count) to[i] = word;
}

template <size_t Words>
void send(queue &queue, uint32_t *to, const uint32_t *from, size_t count) {
  constexpr int threads = 128;
  inline_words<Words> packed{};
  std::memcpy(packed.words, from, count * sizeof(uint32_t));
  queue.chain(store_words<Words>, {ceil_div(int64_t(count), threads), threads}, to, count, packed);
}

}  // namespace

void upload(queue &queue, void *device, const void *host, size_t bytes) {
  const size_t words = bytes / sizeof(uint32_t);
  for (size_t at = 0; at < words; at += large_words) {
    const size_t count = std::min(words - at, large_words);
    (count <= small_words ? send<small_words>
                          : send<large_words>)(queue, static_cast<uint32_t *>(device) + at,
                                               static_cast<const uint32_t *>(host) + at, count);
  }
}

}  // namespace rp
