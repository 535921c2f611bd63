// A rowpart context on XGBoost's device, with memory and loops that work on either kind.
#pragma once

#include <memory>
#include <vector>

#include <common/threading_utils.h>
#include <xgboost/context.h>
#include <xgboost/logging.h>
#include "rowpart/rowpart.h"
#ifdef __CUDACC__
#include <common/cuda_context.cuh>
#include <common/device_helpers.cuh>
#endif

namespace rowpart_xgboost {

template <class T>
using DeviceArray = std::shared_ptr<T[]>;

class Device {
 public:
  // `stream` is XGBoost's, so that its work and ours run in order.
  Device(const xgboost::Context *host, void *stream) : host_(host) {
    rowpart_context_options options;
    rowpart_context_options_init(&options);
    options.device = host->IsCUDA() ? ROWPART_DEVICE_CUDA : ROWPART_DEVICE_CPU;
    options.gpu = host->Ordinal();
    options.stream = stream;
    options.threads = host->Threads();
    rowpart_context *made;
    char message[ROWPART_MESSAGE_SIZE];
    if (rowpart_context_create(&options, &made, message)) LOG(FATAL) << "grow_rowpart: " << message;
    context_.reset(made, rowpart_context_destroy);
  }

  const xgboost::Context *host() const { return host_; }
  rowpart_context *context() const { return context_.get(); }

  void Check(rowpart_status status) const {
    if (status) LOG(FATAL) << "grow_rowpart: " << rowpart_context_error(context());
  }

  template <class T>
  DeviceArray<T> Allocate(size_t count) const {
    void *block;
    Check(rowpart_allocate(context(), count * sizeof(T), &block));
    return {static_cast<T *>(block),
            [context = context_](T *p) { rowpart_free(context.get(), p); }};
  }

  template <class T>
  DeviceArray<T> Upload(const std::vector<T> &values) const {
    DeviceArray<T> array = Allocate<T>(values.size());
    Check(rowpart_upload(context(), array.get(), values.data(), values.size() * sizeof(T)));
    return array;
  }

  template <class T>
  std::vector<T> Download(const T *array, size_t count) const {
    std::vector<T> values(count);
    if (count) Check(rowpart_download(context(), values.data(), array, count * sizeof(T)));
    return values;
  }

  // `visit` is an XGBOOST_DEVICE lambda.
  template <class Visit>
  void ForEach(size_t count, Visit visit) const {
#ifdef __CUDACC__
    if (host_->IsCUDA()) return dh::LaunchN(count, host_->CUDACtx()->Stream(), visit);
#endif
    xgboost::common::ParallelFor(count, host_->Threads(), visit);
  }

 private:
  const xgboost::Context *host_;
  std::shared_ptr<rowpart_context> context_;
};

}  // namespace rowpart_xgboost
