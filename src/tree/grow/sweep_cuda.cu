// The sweep stage for built pairs on the GPU. step.h has the terms and an example.
#include "tree/grow/step.cuh"
#include "tree/grow/sweep_child.cuh"

namespace rp {
namespace {

constexpr int most_staged_bins = 256, large_team = team::most_threads / 2;
constexpr int resident_threads = 768;  // of a multiprocessor, by their registers

// Calls visit(pair, its number within the wave, feature, part) for the block's items.
template <class Visit>
__device__ void for_each_item(const rp_growth &growth, rp_wave wave, int parts, Visit visit) {
  const uint32_t per_pair = parts * rp_unmasked_count(growth.unmasked, growth.layout.features);
  const int pairs = wave.is_ordered
                        ? std::clamp(growth.order->built_end - wave.first, 0, wave.count)
                        : wave.count;
  for (uint32_t item = blockIdx.x; item < pairs * per_pair; item += gridDim.x) {
    const int nth = item / per_pair, rest = item % per_pair;
    const int pair = wave.is_ordered ? growth.ordered_pairs[wave.first + nth] : wave.first + nth;
    visit(pair, nth, rp_unmasked_feature(growth.unmasked, rest / parts), rest % parts);
  }
}

// Brings a child's bins up to date, and into its slot if that is kept, and sweeps them: in
// `staged`, if that is not null.
template <bool HasPlanes>
__device__ void update_and_sweep(team team, const rp_growth &growth, const placed_child &child,
                                 const rp_histogram_update &update, int at, aligned_sums *staged) {
  rp_feature feature = rp_feature_of(&growth.layout, &growth.rules,
                                     update.subtracts ? update.slot : update.built, at);
  const bool stores = child.is_kept || (update.subtracts && !staged);
  const int first = growth.layout.first_entry[at], bins = feature.bin_count;
  const rp_ranked_node node = child.ranked_by_warp<HasPlanes>(growth);
  const auto load = [&](int entry) -> rowpart_sums {
    const rowpart_sums built = aligned_sums(aligned(update.built)[entry]);
    return update.subtracts ? rp_minus(aligned_sums(aligned(update.slot)[entry]), built) : built;
  };
  const auto store = [&](int entry, aligned_sums sums) {
    if (stores) aligned(update.slot)[entry] = sums;
    if (staged) staged[entry - first] = sums;
  };
  if (HasPlanes && stores) {
    for (int entry = first + team.rank(); entry < first + bins; entry += team.threads)
      copy_sums<8>(entry, growth.histogram_length, growth.layout.entries, load, store);
  } else if (stores || staged) {
    copy_sums<4>(first + team.rank(), first + bins, team.threads, load, store);
  }
  team.barrier();
  if (staged) feature.bins = staged;
  if (child.may_use(growth, at)) {
    sweep_child<HasPlanes>(team, growth, child, node, at, feature);
  } else if (team.rank() == 0) {  // but its descendants may
    *child.best_of(growth, at) = rp_no_split();
  }
}

// A block takes a feature of a pair, with a team for each child. It leaves zeros in the build
// buffer, for the next build to add to.
template <int TeamThreads>
__global__ void __launch_bounds__(2 * TeamThreads, resident_threads / (2 * TeamThreads))
    sweep_pairs(const __grid_constant__ rp_growth growth, rp_wave wave) {
  __shared__ aligned_sums staged[2][most_staged_bins];
  const team team{TeamThreads};
  const int which = warp_id() / team.warps();
  await_previous_kernel();
  for_each_item(growth, wave, 1, [&](int pair, int nth, int at, int) {
    const int first = growth.layout.first_entry[at], bins = rp_bin_count(&growth.layout, at);
    const placed_child child(growth, pair, which);
    const rp_histogram_update update = rp_update_of(&growth, pair, which, nth);
    const bool is_idle = child.node == ROWPART_NO_NODE;
    if (!is_idle)
      update_and_sweep<false>(team, growth, child, update, at,
                              bins <= most_staged_bins ? staged[which] : nullptr);
    __syncthreads();
    if (is_idle || update.subtracts) return;
    aligned_sums *built =
        aligned(rp_build_buffer_of(&growth, nth) + which * growth.histogram_length);
    for (int bin = team.rank(); bin < bins; bin += team.threads) built[first + bin] = {};
    if (team.rank() == 0 && at == rp_unmasked_feature(growth.unmasked, 0)) built[0] = {};
  });
}

// A block takes a feature of a child. Siblings are neighbours, so that the built histogram is still
// in L2 for the second.
__global__ void __launch_bounds__(team::most_threads, 2)
    sweep_planes_of_pairs(const __grid_constant__ rp_growth growth, rp_wave wave) {
  await_previous_kernel();
  for_each_item(growth, wave, 2, [&](int pair, int nth, int at, int which) {
    const placed_child child(growth, pair, which);
    if (child.node == ROWPART_NO_NODE) return;
    update_and_sweep<true>({int(blockDim.x)}, growth, child,
                           rp_update_of(&growth, pair, which, nth), at, nullptr);
  });
}

}  // namespace

rowpart_status sweep_built(rowpart_context *context, const rp_growth *growth, rp_wave wave) {
  queue queue(context);
  const int64_t features = int64_t{wave.count} * growth->layout.features;
  const auto shape = [&](int64_t blocks, int threads) {
    const int64_t resident = int64_t{queue.gpu().multiprocessors} * resident_threads / threads;
    return launch_shape{wave.is_ordered || growth->unmasked ? std::min(blocks, resident) : blocks,
                        threads};
  };
  if (growth->planes > 1) {
    const int threads = team::to_fill(queue, 2 * features, team::most_threads).threads;
    queue.chain(sweep_planes_of_pairs, shape(2 * features, threads), *growth, wave);
  } else if (team::to_fill(queue, features, large_team).threads == large_team ||
             growth->layout.most_bins > most_staged_bins) {
    queue.chain(sweep_pairs<large_team>, shape(features, 2 * large_team), *growth, wave);
  } else {
    queue.chain(sweep_pairs<warp_threads>, shape(features, 2 * warp_threads), *growth, wave);
  }
  return queue.status();
}

}  // namespace rp
