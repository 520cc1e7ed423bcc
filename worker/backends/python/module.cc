// What python/warpcheck/executor/native.py calls: the executors' main loop, and the core's rules for views and
// expressions. A case goes to Python as JSON, and its report comes back as JSON, so that side knows no struct.
#include <sys/mman.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "core/case/names.h"
#include "worker/backends/executor/serve.h"

namespace warpcheck::executor {
namespace {

using Json = nlohmann::json;
// It calls wc_report before it returns.
using CaseHandler = void(const char* description);

constexpr int64_t kKeptResultBytes = 4 << 20;
// A larger tensor of a sampled case is described by the bytes that it repeats.
constexpr int64_t kMostCopiedBytes = 1 << 20;

Batch* current_batch = nullptr;

CaseFrame& current_frame() { return current_batch->cases[current_batch->current]; }

uintptr_t address(const std::byte* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

Json describe(Batch& batch, const CaseFrame& frame, const TensorFrame& tensor) {
  const View& view = tensor.view;
  Json json = {{"name", tensor.name.get()},
               {"type", name_of(tensor.type)},
               {"shape", std::span(tensor.shape).first(tensor.rank)},
               {"strides", std::span(tensor.strides).first(tensor.rank)},
               {"before", address(batch.before() + tensor.at)},
               {"after", address(batch.after() + tensor.at)},
               {"is_input", tensor.role != Role::kOut},
               {"is_output", tensor.role != Role::kIn},
               {"offset", tensor.offset},
               {"guard", name_of(tensor.guard)},
               {"view", nullptr}};
  if (tensor.batch_axis >= 0) json["batch_axis"] = tensor.batch_axis;
  if (batch.sample.is_in_use) {
    const BufferFrame& buffer = frame.buffers[tensor.buffer];
    json["before"] =
        address(batch.before() + batch.sample.images[tensor.buffer].short_at + tensor.at - buffer.image_at);
    if (buffer.data_bytes > kMostCopiedBytes)
      json["period"] = Tiling::of(buffer.image_bytes).repeats > 0 ? kPeriodBytes : buffer.data_bytes;
  }
  if (view != View()) json["view"] = {view.permutation, view.step, view.padding, view.padded_axis, view.broadcast};
  return json;
}

Json describe(Batch& batch, const CaseFrame& frame) {
  Json json = {{"variant", frame.variant},           {"dims", std::span(frame.dims).first(frame.dim_count)},
               {"scalars", Json::array()},           {"tensors", Json::array()},
               {"poison", frame.poison_word},        {"schedule", frame.schedule},
               {"step_limit", frame.step_limit},     {"tuning", frame.tuning},
               {"ignored", frame.ignored_tensors},   {"only_asks_domain", frame.only_asks_domain},
               {"wants_map", batch.grid.tensor >= 0}};
  for (int i = 0; i < frame.scalar_count; ++i)
    json["scalars"].push_back(
        {name_of(frame.scalar_types[i]), format_element(frame.scalar_types[i], frame.scalars[i])});
  for (const TensorFrame& tensor : std::span(frame.tensors).first(frame.tensor_count))
    json["tensors"].push_back(describe(batch, frame, tensor));
  json["devices"] = {frame.serving.tensors_device, frame.serving.current_device};
  if (batch.sample.is_in_use) json["places"] = batch.sample.places;
  if (is_other_batch(frame.purpose)) json["other_batch"] = {frame.first_item, frame.purpose == CallPurpose::kAmongNans};
  if (frame.serving.is_replayed && frame.purpose == CallPurpose::kCase) {
    for (const CaseFrame& companion : std::span(batch.cases).first(batch.count).subspan(1))
      json["before_replay"].push_back(describe(batch, companion));
  }
  return json;
}

void record_fault(const Json& fault, Report& report) {
  const std::string kind = fault["kind"];
  const std::string message = fault["message"];
  report.file.set(fault["place"]["file"].get<std::string>());
  report.line = fault["place"]["line"];
  report.other_file.set(fault["other_place"]["file"].get<std::string>());
  report.other_line = fault["other_place"]["line"];
  report.other_role.set(fault["other_role"].get<std::string>());
  if (const auto finding = enum_named<FindingKind>(kind))
    return report.fail(*finding, message, fault["memory"].get<std::string>());
  static const std::map<std::string, Ending> kEndings = {{"overdue", Ending::kOverdue},
                                                         {"skipped", Ending::kSkipped},
                                                         {"unsupported", Ending::kUntestable},
                                                         {"invalid", Ending::kJobError}};
  report.end(kEndings.at(kind), message);
}

void record(const Json& json, Report& report) {
  for (const Json& launch : json["launches"]) {
    report.launch_count = std::min(report.launch_count + 1, kMostLaunchShapes);
    report.launches[report.launch_count - 1] = {
        {launch[0], launch[1], launch[2]}, {launch[3], launch[4], launch[5]}, launch[6]};
  }
  for (const Json& entry : json["tunings"]) {
    if (report.tuning_count == kMostTunings) break;
    Tuning& tuning = report.tunings[report.tuning_count++] = {.offered = entry[1], .chosen = entry[2]};
    tuning.kernel.set(entry[0].get<std::string>());
  }
  report.outputs.set(json["outputs"].get<std::string>());
  report.notes.set(json["notes"].get<std::string>());
  report.refused = !json["refusal"].is_null();
  if (report.refused) report.refusal.set(json["refusal"].get<std::string>());
  json["fault"].is_null() ? report.end(Ending::kCompleted, json["remarks"].get<std::string>())
                          : record_fault(json["fault"], report);
}

// The judge numbers only the outputs that it was given, and `places` says which those are.
oracle::Verdict renumbered(const oracle::Verdict& given, std::span<const int> places) {
  oracle::Verdict verdict = given;
  std::ranges::fill(verdict.expected, oracle::ValueRange());
  constexpr std::array kMasks = {&oracle::Verdict::judged_tensors, &oracle::Verdict::unjudged_tensors,
                                 &oracle::Verdict::computed_tensors};
  for (const auto mask : kMasks) verdict.*mask = 0;
  for (size_t i = 0; i < places.size() && places[i] < oracle::kMostTensors; ++i) {
    verdict.expected[places[i]] = given.expected[i];
    for (const auto mask : kMasks) verdict.*mask |= (given.*mask >> i & 1) << places[i];
    if (std::cmp_equal(i, given.tensor)) verdict.tensor = places[i];
  }
  return verdict;
}

bool is_spent = false;

Finish handle(CaseHandler* handler, Batch& batch, Task task) {
  current_batch = &batch;
  if (task == Task::kUnpin) return finished(Reply::kReady);
  for_each_selected(batch, [&](CaseFrame& frame) {
    if (task == Task::kJudge) frame.verdict = {};
    handler(describe(batch, frame).dump().c_str());
    batch.stage = Stage::kOurs;
    return !is_spent && (task == Task::kJudge || !batch.is_past_budget);
  });
  if (task == Task::kJudge && batch.result_bytes > kKeptResultBytes)
    madvise(batch.results() + kKeptResultBytes, in_huge_pages(batch.result_bytes) - kKeptResultBytes, MADV_REMOVE);
  return finished(is_spent ? Reply::kSpent : Reply::kReady);
}

}  // namespace

extern "C" {

// `start` loads the user's code. It is called once this process can be ended by closing its socket.
[[noreturn]] void wc_serve(void (*start)(), CaseHandler* handler) {
  serve([=]() -> Handler {
    start();
    return [=](Batch& batch, Task task) { return handle(handler, batch, task); };
  });
}

void wc_enter_stage(int stage) {
  if (current_batch != nullptr) current_batch->stage = static_cast<Stage>(stage);
}

// Room for the results of the current case, or null if there is none.
std::byte* wc_reserve_results(int64_t bytes) {
  Batch& batch = *current_batch;
  if (bytes > kResultBytes - batch.result_bytes) return nullptr;
  current_frame().results_at = std::exchange(batch.result_bytes, batch.result_bytes + bytes);
  return batch.results() + current_frame().results_at;
}

std::byte* wc_results() { return current_batch->results() + current_frame().results_at; }

// `grid` may be null.
void wc_set_verdict(const void* verdict, const void* grid, const int* places, size_t count, bool is_unwritten) {
  oracle::Verdict given;
  std::memcpy(&given, verdict, sizeof given);
  if (is_unwritten) given.kind = oracle::VerdictKind::kUnwrittenOutput;
  current_frame().verdict = renumbered(given, {places, std::min<size_t>(count, oracle::kMostTensors)});
  if (grid == nullptr) return;
  const int asked = current_batch->grid.tensor;
  std::memcpy(&current_batch->grid, grid, sizeof current_batch->grid);
  current_batch->grid.tensor = asked;
}

void wc_report(const char* json, const void* trace, size_t trace_bytes, bool spends_process) {
  Report& report = current_frame().report;
  report.trace = {};
  if (trace_bytes == sizeof report.trace) std::memcpy(&report.trace, trace, trace_bytes);
  const Json answer = Json::parse(json);
  record(answer, report);
  if (!answer["call_seconds"].is_null()) current_batch->sample.call_seconds = answer["call_seconds"];
  is_spent = spends_process;
}

void wc_view_strides(const int* view, const int64_t* shape, size_t rank, int64_t* strides) {
  std::ranges::copy(strides_of({view[0], view[1], view[2], view[3], view[4]}, {shape, rank}), strides);
}

// `names` are parted by spaces. Returns null, or the mistake, which lasts until the next call.
const char* wc_evaluate(const char* expression, const char* names, const int64_t* values, int64_t* result) {
  thread_local std::string mistake;
  try {
    std::vector<std::string> symbols;
    std::istringstream words(names);
    for (std::string word; words >> word;) symbols.push_back(word);
    *result = Expression::parse(expression, symbols, {}).evaluate({values, symbols.size()});
    return nullptr;
  } catch (const JobError& error) {
    return (mistake = error.what()).c_str();
  }
}

}  // extern "C"

}  // namespace warpcheck::executor
