// The one entry point that XLA calls, and the only file that knows XLA. It is compiled once, for any processor.
#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "call.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

#define NAMED(kernel) {#kernel, kernel},
const std::map<std::string_view, Kernel*> KERNELS = {FOR_KERNELS(NAMED)};

constexpr double WORK_PER_THREAD = 1 << 20;  // some 30 microseconds, which is what waking a thread takes
constexpr int SPINS = 200;

// Tasks that threads take in turn. A thread that comes late finds none left, and so never touches `task`.
struct Queue {
  const std::function<void(long)>& task;
  const long count;
  std::atomic<long> next{0}, done{0};
  std::atomic<bool> failed{false};
  std::mutex mutex;
  std::condition_variable finished;

  Queue(const std::function<void(long)>& task, long count) : task(task), count(count) {}

  void drain() {
    for (long index; (index = next++) < count;) {
      try {
        task(index);
      } catch (const std::bad_alloc&) {
        failed = true;
      }
      if (++done == count) {
        std::lock_guard lock(mutex);
        finished.notify_one();
      }
    }
  }

  void wait() {
    for (int spin = 0; spin < SPINS && done < count; spin++) std::this_thread::yield();
    std::unique_lock lock(mutex);
    finished.wait(lock, [this] { return done == count; });
  }
};

class PoolThreads : public Threads {
 public:
  explicit PoolThreads(ffi::ThreadPool& pool) : pool_(pool) {}

  long worth(double work) const override {
    return std::max(1.0, std::min<double>(work / WORK_PER_THREAD, pool_.num_threads()));
  }

  // The caller works too, so a busy pool cannot block it.
  void run(long count, long threads, const std::function<void(long)>& task) const override {
    const auto queue = std::make_shared<Queue>(task, count);
    for (long helper = 1; helper < std::min(threads, count); helper++) pool_.Schedule([queue] { queue->drain(); });
    queue->drain();
    queue->wait();
    if (queue->failed) throw std::bad_alloc();
  }

 private:
  ffi::ThreadPool& pool_;
};

Array array_of(const ffi::AnyBuffer& buffer) {
  return {static_cast<float*>(buffer.untyped_data()), buffer.dimensions().begin(), long(buffer.element_count())};
}

ffi::Error dispatch(ffi::ThreadPool pool, ffi::RemainingArgs inputs, ffi::RemainingRets outputs, std::string_view name,
                    ffi::Span<const int64_t> options) try {
  const PoolThreads threads(pool);
  Call call{{}, {}, options.begin(), threads};
  for (size_t i = 0; i < inputs.size(); i++) call.inputs.push_back(array_of(*inputs.get<ffi::AnyBuffer>(i)));
  for (size_t i = 0; i < outputs.size(); i++) call.outputs.push_back(array_of(**outputs.get<ffi::AnyBuffer>(i)));
  KERNELS.at(name)(call);
  return ffi::Error::Success();
} catch (const std::exception& error) {
  return ffi::Error::Internal("dl4jax's kernel " + std::string(name) + " failed: " + error.what());
}

}  // namespace

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(dl4jax_call, dispatch,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::ThreadPool>()
                                  .RemainingArgs()
                                  .RemainingRets()
                                  .Attr<std::string_view>("kernel")
                                  .Attr<ffi::Span<const int64_t>>("options"));

// The floats in the widest vector that this processor and its operating system can use.
extern "C" int dl4jax_widest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") ? 16 : 8;
#endif
  return 4;
}

#pragma GCC visibility pop
