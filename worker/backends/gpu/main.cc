// warpcheck-gpu, which devices.h starts so that it sees one GPU.
//   ALONE POISON MODULE...
//            runs cases, with a module for each variant. ALONE is 1 if the job's stream must not synchronise with the
//            default stream, and POISON is 1 if shared memory needs poison. Otherwise they are 0.
//   --list   prints every GPU that it sees.
//   --check  runs a known-good kernel on guarded memory.
// On failure it prints the cause and exits with 1.
#include <unistd.h>

#include <cstdio>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>

#include "worker/backends/executor/serve.h"
#include "worker/backends/gpu/driver/listing.h"
#include "worker/backends/gpu/driver/pin.h"
#include "worker/backends/gpu/runs.h"

namespace warpcheck::executor {
namespace {

class GpuExecutor {
 public:
  explicit GpuExecutor(const std::vector<std::string>& arguments)
      : device_(arguments.at(0) == "1"),
        calls_(device_, std::vector(arguments.begin() + 2, arguments.end()), arguments.at(1) == "1"),
        screen_(device_) {}

  Finish run(Batch& batch, Task task) {
    if (task == Task::kUnpin || batch.sample.is_in_use) {
      huge_pin_.reset();
      device_.arena().release_spares();
    }
    if (task == Task::kUnpin) return finished(Reply::kReady);
    if (!calls_.load_for_cases(batch)) return finished(Reply::kSpent);
    const std::optional<gpu::Pin> pin_for_batch = pin_images(batch);
    try {
      if (batch.cases[0].serving.is_replayed) return finished(run_replayed(device_, calls_, batch));
      if (batch.back_to_back) return run_back_to_back(device_, calls_, batch);
      return finished(batch.sample.is_in_use ? run_sampled(device_, calls_, batch)
                                             : run_whole(device_, calls_, screen_, batch));
    } catch (const gpu::DriverError& error) {
      if (error.result() != CUDA_ERROR_OUT_OF_MEMORY) throw;
      batch.cases[batch.current].report.end(Ending::kSkipped, "out of GPU memory");
      return finished(Reply::kSpent);
    }
  }

 private:
  // Pinning takes twice as long as the transfers, so a pin is kept for as long as the engine keeps the pages. Where the
  // engine may release them after this batch, the pin is returned instead.
  std::optional<gpu::Pin> pin_images(Batch& batch) {
    if (batch.sample.is_in_use) return std::nullopt;
    const std::span images(batch.before(), in_huge_pages(2 * batch.bytes));
    if (batch.before_at == kSmallImagesAt) {
      small_pins_.try_emplace(&batch, std::span(batch.before(), 2 * kSmallImageBytes));
    } else if (!batch.stays_pinned) {
      // Few of a screened batch's bytes pass through the slot.
      if (!batch.is_screened) return std::make_optional<gpu::Pin>(images);
    } else if (!huge_pin_ || huge_pin_->bytes() < images.size()) {
      huge_pin_.emplace(images);
    }
    return std::nullopt;
  }

  gpu::Device device_;
  GpuCalls calls_;
  Screen screen_;
  std::map<const Batch*, gpu::Pin> small_pins_;
  std::optional<gpu::Pin> huge_pin_;
};

void list_devices() {
  std::fputs(gpu_listing(gpu::list_devices()).c_str(), stdout);
  // This ends the output now. The driver takes a while to shut down, and find_gpus need not wait for that.
  std::fclose(stdout);
  std::fclose(stderr);
}

[[noreturn]] void check_device() {
  gpu::Device device;
  std::vector<uint32_t> sent(1 << 20);
  std::iota(sent.begin(), sent.end(), 0x9e3779b9);
  std::vector<uint32_t> received(sent.size());
  const size_t bytes = std::as_bytes(std::span(sent)).size();
  gpu::Lease lease(device.arena());
  const gpu::Move move{lease.acquire(bytes).start, lease.acquire(bytes).start, bytes};
  device.upload(move.from, std::as_bytes(std::span(sent)));
  device.copy({&move, 1});
  device.download(std::as_writable_bytes(std::span(received)), move.to);
  device.finish_transfers();
  if (received != sent) throw Untestable("a known-good kernel gave a wrong result");
  std::fputs(kGpuCheckPassed, stdout);
  std::fflush(stdout);
  // The context stays open while the next child makes its own.
  close(STDERR_FILENO + 1);
  std::this_thread::sleep_for(std::chrono::minutes(5));
  _exit(0);
}

}  // namespace
}  // namespace warpcheck::executor

int main(int argc, char** argv) try {
  using namespace warpcheck::executor;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "--list") {
    list_devices();
  } else if (arguments[0] == "--check") {
    check_device();
  } else {
    serve([&]() -> Handler {
      return [executor = std::make_shared<GpuExecutor>(arguments)](Batch& batch, Task task) {
        return executor->run(batch, task);
      };
    });
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
