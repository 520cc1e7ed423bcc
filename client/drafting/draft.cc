#include "client/drafting/draft.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/drafting/learning/learn.h"
#include "client/drafting/prober.h"
#include "client/drafting/signature.h"
#include "client/drafting/source/candidates.h"
#include "client/drafting/source/hints.h"
#include "client/drafting/try_out.h"

namespace warpcheck::drafting {
namespace {

namespace fs = std::filesystem;
using Kind = Argument::Kind;

std::string read_source(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) throw JobError({path}, error ? error.message() : "this is not a file");
  return read_text_file(path, "source");
}

std::vector<Block> blocks_to_try(const Function& kernel, const Declarations& file) {
  if (const std::optional<Block> block = block_in_file(kernel, file)) return {*block};
  if (uses_axis(kernel, "threadIdx", 2, file)) return {{8, 8, 4}, {8, 8, 8}, {4, 4, 4}, {32, 4, 2}};
  const bool is_flat = !uses_axis(kernel, "threadIdx", 1, file);
  if (is_flat && !uses_axis(kernel, "threadIdx", 0, file)) return {{1, 1, 1}};
  std::vector<Block> blocks;
  for (const int64_t count : likely_thread_counts(kernel, file)) {
    if (is_flat ? count % 32 == 0 : count <= 32) blocks.push_back({count, is_flat ? 1 : count, 1});
    // A warp for each row.
    if (!is_flat && count < 32) blocks.push_back({32, count, 1});
  }
  const std::vector<Block> usual =
      is_flat ? std::vector<Block>{{256, 1, 1}, {128, 1, 1}, {64, 1, 1}, {32, 1, 1}, {512, 1, 1}, {1024, 1, 1}}
              : std::vector<Block>{{16, 16, 1}, {32, 32, 1}, {32, 8, 1}, {8, 8, 1}, {32, 4, 1}};
  std::ranges::copy_if(usual, std::back_inserter(blocks),
                       [&](const Block& block) { return std::ranges::count(blocks, block) == 0; });
  return blocks;
}

Hints hints_for(const Function& function, const Declarations& file) {
  Hints hints{.strings = strings_in(function, file),
              .result_names = returned_names(function),
              .name_of_size = [&](const std::string& tensor, int axis, int rank) {
                return name_of_size(function, tensor, axis, rank);
              }};
  if (!function.is_kernel) return hints;
  hints.blocks = blocks_to_try(function, file);
  for (size_t axis = 0; axis < hints.grid_axes.size(); ++axis)
    hints.grid_axes[axis] = uses_axis(function, "blockIdx", axis, file);
  return hints;
}

// Of a function that never ran, there is only the signature and the comments.
void leave_to_the_user(Model& model, bool is_kernel, const std::string& obstacle) {
  take_commented_shapes(model);
  model.is_observed = false;
  model.doubts = {obstacle};
  for (Argument& argument : model.arguments) {
    if (!argument.is_memory()) continue;
    if (!argument.shape) argument.shape = Extents{"TODO"};
    argument.role = argument.is_const ? Role::kIn : Role::kInOut;
    argument.values = {};
  }
  for (Dim& dim : model.dims) dim.low = 1;
  if (is_kernel) model.launch = {.grid = {"TODO", "1", "1"}, .block = {256, 1, 1}};
}

// What has been learnt so far holds for a probe that lacked a function.
struct Relinked {};

}  // namespace

std::vector<std::string> Draft::todo() const {
  std::vector<std::string> steps;
  for (const Argument& argument : model.arguments) {
    if (argument.kind == Kind::kMissing)
      steps.push_back(fmt::format("In `call`, fill in {} ({}).", argument.name, argument.cpp_type));
  }
  for (const std::string& doubt : model.doubts) {
    steps.push_back(
        model.is_observed
            ? fmt::format("Replace the TODO in `require`. A shape or a requirement may be missing, or else this is a "
                          "fault: {}.",
                          doubt)
            : fmt::format("Replace each TODO. No call of {} ran, so nothing is confirmed: {}.", function, doubt));
  }
  return steps;
}

std::vector<std::string> Draft::left_out() const {
  std::vector<std::string> failures;
  const auto add = [&](const std::string& subject, const std::string& guess) {
    if (const size_t at = guess.find(": with "); at != std::string::npos)
      failures.push_back(subject + guess.substr(at));
  };
  for (const Requirement& requirement : model.requirements) add("by " + requirement.condition, requirement.guess);
  for (const Dim& dim : model.dims) add("by the range of " + dim.name, dim.guess);
  for (const Argument& argument : model.arguments) add("by the entry of " + argument.name, argument.guess);
  return failures;
}

Draft draft_job(const Request& request) {
  const std::string text = read_source(request.source);
  Project project(request.source, request.job_path(""), request.build, request.context);
  const std::vector<Token> tokens = project.read();
  const Declarations file = read_declarations(tokens);
  const Function& function = choose_function(file, request.function, request.source);
  if (function.parameters.size() > kMostArguments)
    throw JobError({request.source, function.line},
                   fmt::format("`init` takes a function with at most {} parameters", kMostArguments));

  const Instantiation instantiation =
      instantiate(function, tokens, file, project.table().torch != BuildTable::Torch::kNone);
  Draft draft{.function = function.name,
              .is_kernel = function.is_kernel,
              .line = function.line,
              .callee = instantiation.callee,
              .call_guesses = instantiation.guesses};
  for (const Function* other : candidates_in(file)) {
    if (other->name != function.name) draft.other_functions.push_back(other->name);
  }
  const auto start_with = [&](std::span<const wc::probe::Parameter> compiled) {
    draft.model = model_of(function, instantiation, file, compiled);
    const std::map<std::string, Extents> shapes = commented_shapes(function, text);
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const auto shape = shapes.find(function.parameters[i].name);
      if (shape != shapes.end() && draft.model.arguments[i].is_memory())
        draft.model.arguments[i].commented_shape = shape->second;
    }
  };

  const fs::path job_path = fs::absolute(request.job_path(function.name));
  const auto link_definition = [&](const std::string& symbol) {
    if (project.link_definition_of(symbol, instantiation.probe_call)) throw Relinked();
  };
  const auto observe = [&] {
    start_with({});
    if (instantiation.probe_call.empty()) throw Untestable("a template argument is for you to give");
    Prober prober(project.build_probe(instantiation.probe_call), job_path.parent_path(), request.context,
                  link_definition);
    start_with(prober.parameters());
    Hints hints = hints_for(function, file);
    const auto learn_model = [&, start = draft.model] {
      return learn([&](const Trial& trial) { return prober.run(trial); }, start, hints);
    };
    draft.model = learn_model();
    draft.build = project.table();
    if (!draft.todo().empty()) return;
    try_out(draft, request, job_path, [&](const Point& counterexample) {
      hints.counterexamples.push_back(counterexample);
      return learn_model();
    });
  };
  while (true) {
    try {
      observe();
    } catch (const Relinked&) {
      continue;
    } catch (const Untestable& obstacle) {
      if (request.context.stop.stop_requested()) throw;
      project.follow_advice_on_torch(obstacle.what());
      leave_to_the_user(draft.model, function.is_kernel, obstacle.what());
      draft.build = project.table();
    }
    return draft;
  }
}

}  // namespace warpcheck::drafting
