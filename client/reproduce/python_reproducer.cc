#include "client/reproduce/python_reproducer.h"

#include <nlohmann/json.hpp>

#include "client/reproduce/other_calls.h"
#include "core/base/files.h"
#include "core/case/batch_items.h"
#include "core/case/image.h"
#include "core/case/names.h"
#include "core/case/witness.h"
#include "worker/backends/python/environment.h"

namespace warpcheck {
namespace {

using Json = nlohmann::json;

constexpr Seconds kWritingLimit{1800};
constexpr int64_t kMostBytes = 64 << 20;

// As an executor gets it (worker/backends/python/module.cc), but with positions in `images` for addresses.
Json describe(const FailingCase& call, std::string& images) {
  const Job& job = call.job;
  const Case& test_case = call.test_case;
  const Variant& variant = call.variant;
  const Layout& layout = call.layout;
  if (layout.bytes > kMostBytes)
    throw Untestable("the witness's tensors take more than 64 MiB, which is too much for a script");
  const auto start = std::ssize(images);
  images.resize(start + layout.bytes);
  write_images(job, variant, test_case, layout, reinterpret_cast<std::byte*>(images.data() + start), 1);
  Json json = {{"variant", test_case.variant}, {"dims", test_case.dims},     {"scalars", Json::array()},
               {"tensors", Json::array()},     {"tuning", test_case.tuning}, {"poison", poison_word(test_case.poison)}};
  json["devices"] = {test_case.serving.tensors_device, test_case.serving.current_device};
  for (size_t i = 0; i < job.scalars.size(); ++i)
    json["scalars"].push_back(
        {name_of(variant.scalar_types[i]), format_element(variant.scalar_types[i], test_case.scalars[i])});
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    const auto& [type, shape, buffer, at, offset] = layout.tensors[i];
    const View& view = test_case.tensors[i].view;
    json["tensors"].push_back(
        {{"name", job.tensors[i].name},
         {"type", name_of(type)},
         {"shape", std::span(shape.extents).first(shape.rank)},
         {"strides", std::span(shape.strides).first(shape.rank)},
         {"before", start + at},
         {"offset", offset},
         {"is_input", job.tensors[i].role != Role::kOut},
         {"view", {view.permutation, view.step, view.padding, view.padded_axis, view.broadcast}}});
    if (job.tensors[i].batch_axis) json["tensors"].back()["batch_axis"] = *job.tensors[i].batch_axis;
  }
  return json;
}

}  // namespace

std::string python_reproducer(const FailingCase& failure, const std::filesystem::path& file,
                              const std::stop_token& stop) {
  failure.check_can_be_reproduced();
  const Job& job = failure.job;
  const Finding& finding = failure.finding;
  std::string images;
  Json request = {{"subject", job.python->subject},
                  {"file", file},
                  {"kind", name_of(finding.kind)},
                  {"message", finding.message},
                  {"rtol", job.reference.rtol},
                  {"atol", job.reference.atol},
                  {"traits", finding.kernel_traits},
                  {"conditions", finding.conditions},
                  {"arch", finding.backend == BackendId::kSim ? finding.arch : ""},
                  {"tool", info_of(finding.kind).sanitizer_tool},
                  {"is_intermittent", info_of(finding.kind).intermittent},
                  {"place", finding.location.line > 0 ? to_string(finding.location) : ""}};
  request["case"] = describe(failure, images);
  for (const OtherCall& other : other_calls_of(failure)) {
    constexpr std::array kLists = {"earlier", "before_replay", "before_replay", "batches", "batches"};
    const auto start = std::ssize(images);
    Json call = describe(other.call, images);
    if (is_other_batch(other.purpose)) {
      auto* const bytes = reinterpret_cast<std::byte*>(images.data());
      copy_items(job, failure.layout, bytes, {other.purpose, other.first_item, other.call.layout}, bytes + start);
      call["other_batch"] = {other.first_item, other.purpose == CallPurpose::kAmongNans};
    }
    request[kLists[static_cast<size_t>(other.purpose)]].push_back(std::move(call));
  }

  const TemporaryFolder folder(std::filesystem::temp_directory_path());
  write_file(folder.path() / "request.json", request.dump(-1, ' ', true, Json::error_handler_t::replace));
  write_file(folder.path() / "images", images);
  const Completed done = run_command(
      python_command(Installation::of_this_program(), "warpcheck.reproducer", {folder.path()}, job.python->interpreter),
      kWritingLimit, stop);
  if (!done.ok()) throw Untestable("the reproducer could not be written: " + done.output);
  return read_file(folder.path() / "script.py");
}

}  // namespace warpcheck
