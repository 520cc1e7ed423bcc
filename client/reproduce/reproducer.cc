#include "client/reproduce/reproducer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "client/report/text.h"
#include "client/reproduce/call_source.h"
#include "client/reproduce/output_check.h"
#include "client/reproduce/preamble.h"
#include "core/job/cpp_text.h"
#include "worker/compile/call_wrapper.h"
#include "worker/compile/nvcc.h"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTorchStandIn = "aten/call.h";

constexpr std::string_view kMain = R"(
int main() { return warpcheck::repro::run(warpcheck::repro::kCase); }
)";

constexpr std::string_view kTest = R"(
TEST(WarpcheckDeathTest, {}) {{
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) GTEST_SKIP() << "there is no GPU";
  ::testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(_exit(warpcheck::repro::run(warpcheck::repro::kCase, STDERR_FILENO)), ::testing::ExitedWithCode(0), "");
}}
)";

// The sources' macros are undefined before our code, except these: our code needs the libraries' macros of such names.
bool may_be_a_library_macro(std::string_view name) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"_", "cuda", "CUDA_VERSION", "CU_", "M_", "FLT_", "DBL_", "INT", "UINT", "SIZE_MAX", "HUGE_VAL", "INFINITY"});
  return name == "NAN" || name == "NULL" || name == "assert" ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return name.starts_with(start); });
}

bool has_own_values(const OtherCall& other) { return !is_other_batch(other.purpose); }

class ReproducerWriter {
 public:
  ReproducerWriter(const FailingCase& failure, ReproducerForm form, const fs::path& file, const ExportTools& tools)
      : failure_(failure),
        others_(other_calls_of(failure)),
        job_(failure.job),
        is_test_(form == ReproducerForm::kTest),
        file_(file),
        options_(build_options(job_, failure.read)),
        project_{failure.read, job_.path.parent_path(), options_.search_path},
        ours_{file_on_disk, tools.include_folder(), {tools.include_folder()}} {
    if (job_.build.torch) lead_to_torch_stand_in();
    inline_sources(inlined_);
    add_call(failure, others_, project_, inlined_);
    strategy_ = strategy_for(failure, inlined_.text().find("__shared__") != std::string::npos);
    // Only the job's own `prepare` can make the inputs of further calls.
    const bool prepares_others = job_.reference.prepare && std::ranges::any_of(others_, has_own_values);
    output_check_ = prepares_others ? OutputCheck{stored_lists(failure), true} : output_check_for(failure, tools);
  }

  Reproducer write() && {
    add_users_code();
    begin("the case: its buffers, tensors and values");
    add_ours("case.h");
    contents_.back().value = listing_.next_line() + 1;
    listing_.add(
        "\n" + case_source(failure_, output_check_.lists, output_check_.embeds_reference, strategy_.settings, others_));
    begin("the harness, which is the same for any kernel");
    add_ours("run.cuh");
    add_ours(output_check_.embeds_reference ? "reference.h" : "table.h");
    const auto has_recipes = [](const OtherCall& other) { return has_own_values(other) && uses_recipes(other.call); };
    if (uses_recipes(failure_) || std::ranges::any_of(others_, has_recipes)) add_ours("recipe.h");
    listing_.add(is_test_ ? fmt::format(kTest, test_name()) : std::string(kMain));
    if (output_check_.embeds_reference) add_reference();

    const std::string program = file_.has_extension() ? file_.stem().string() : file_.filename().string() + ".out";
    const Instructions instructions{command(program), program, is_test_, contents_};
    return {preamble(failure_, strategy_, instructions, listing_) + listing_.text(), instructions.command};
  }

 private:
  void begin(const std::string& part) {
    listing_.add(fmt::format("\n// {:=<116}\n\n", "==== " + part + " "));
    contents_.push_back({part, listing_.next_line()});
  }

  void lead_to_torch_stand_in() {
    options_.search_path.insert(options_.search_path.begin(), {ours_.root / kTorchHeaderNames, ours_.root});
    options_.flags.emplace_back("--expt-relaxed-constexpr");
    project_.search_path = options_.search_path;
    project_.read = [this](const fs::path& path) {
      return path.native().starts_with((ours_.root / "aten/").native()) ? ours_.read(path) : failure_.read(path);
    };
    inlined_.add_file(ours_, ours_.root / kTorchStandIn);
    stand_in_macros_ = inlined_.macros();
  }

  void add_torch_stand_in() {
    begin("warpcheck's stand-in for PyTorch");
    is_test_ ? listing_.add(fmt::format("#include \"{}\"\n", kTorchStandIn))
             : listing_.add_file(ours_, ours_.root / kTorchStandIn);
  }

  void add_ours(const char* header) { listing_.add_file(ours_, ours_.root / "client/reproduce/runtime" / header); }

  void inline_sources(Listing& listing) const {
    for (const std::string& header : options_.preincludes)
      listing.add_code(project_, fmt::format("#include \"{}\"", header), {job_.path});
    for (size_t i = 0; i < job_.sources.size(); ++i) {
      const CallWrapper defines = wrap_source(job_, i);
      listing.add(defines.before);
      listing.add_file(project_, job_.sources[i].lexically_normal());
      listing.add(defines.after);
    }
  }

  std::string from_here(const fs::path& path) const { return path.lexically_proximate(file_.parent_path()); }

  void include_sources() {
    for (const std::string& header : options_.preincludes) {
      const fs::path beside = (project_.root / header).lexically_normal();
      listing_.add(fmt::format("#include \"{}\"\n", project_.read(beside) ? from_here(beside) : header));
    }
    for (size_t i = 0; i < job_.sources.size(); ++i) {
      const std::string name = from_here(job_.sources[i].lexically_normal());
      if (name.find_first_of("\"\n\r") != std::string::npos)
        throw JobError("C++ cannot include a path with a double quote or a line break: " + name);
      const CallWrapper defines = wrap_source(job_, i);
      listing_.add(fmt::format("{}#include \"{}\"\n{}", defines.before, name, defines.after));
    }
  }

  void add_users_code() {
    listing_.add(is_test_ ? "\n#include <gtest/gtest.h>\n\n" : "\n");
    add_ours("helpers.cuh");
    if (strategy_.counts_allocations) add_ours("leaks.cuh");
    if (job_.build.torch) add_torch_stand_in();
    std::set<std::string> macros = inlined_.macros();
    std::erase_if(macros, [&](const std::string& name) { return stand_in_macros_.contains(name); });
    for (const std::string& define : options_.defines) macros.emplace(leading_word(define));
    for (const MatrixKey& key : job_.matrix) {
      if (key.types.empty()) macros.insert(key.name);
    }

    begin("the code under test");
    listing_.add(choices_source(failure_, options_));
    if (is_test_ || std::ranges::count(identifiers_in(inlined_.text()), "main") > 0) {
      listing_.add("#define main warpcheck_unused_main\n");
      macros.insert("main");
    }
    is_test_ ? include_sources() : inline_sources(listing_);
    begin("the call");
    add_call(failure_, others_, project_, listing_);
    std::erase_if(macros, may_be_a_library_macro);
    if (!macros.empty()) listing_.add(fmt::format("\n#undef {}\n", fmt::join(macros, "\n#undef ")));
  }

  void add_reference() {
    begin("warpcheck's oracle: numbers that carry a bound on their rounding errors");
    listing_.add("#ifndef __CUDA_ARCH__\n");
    listing_.add_file(ours_, ours_.root / "oracle/language.h");
    begin("the job's reference");
    // The oracle's header has just been inlined, so the reference's #include of it is removed.
    std::string reference = embedded_reference(failure_);
    constexpr std::string_view kInclude = "#include \"oracle/language.h\"\n";
    listing_.add(reference.erase(reference.find(kInclude), kInclude.size()) + "#endif\n");
  }

  std::string test_name() const {
    std::string name = fmt::format("{}_{}", job_.name, failure_.finding.id);
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return name;
  }

  std::string command(const std::string& program) const {
    std::vector<std::string> words = {"nvcc", "-lineinfo"};
    if (!failure_.finding.arch.empty()) words.push_back("-arch=" + failure_.finding.arch);
    if (has_device_lambda(inlined_.text())) words.emplace_back("--extended-lambda");
    if (strategy_.is_large) words.insert(words.end(), {"-O2", "-Xcompiler=-fwrapv,-ffp-contract=off"});
    const bool has_standard = std::ranges::any_of(options_.flags, [](auto& flag) { return flag.starts_with("-std="); });
    if (output_check_.embeds_reference && !has_standard && needs_cpp20(job_.reference))
      words.emplace_back("-std=c++20");
    std::ranges::copy(options_.flags, std::back_inserter(words));
    for (const fs::path& folder : is_test_ ? options_.search_path : std::vector<fs::path>())
      words.push_back("-I" + from_here(folder));
    if (file_.extension() != ".cu") words.insert(words.end(), {"-x", "cu"});
    words.insert(words.end(), {file_.filename(), "-o", program});
    std::ranges::copy(options_.libraries, std::back_inserter(words));
    if (is_test_) words.insert(words.end(), {"-lgtest", "-lgtest_main"});
    std::ranges::transform(words, words.begin(), shell_word);
    return fmt::format("{} && {}", fmt::join(words, " "), shell_word("./" + program));
  }

  const FailingCase& failure_;
  std::vector<OtherCall> others_;
  const Job& job_;
  bool is_test_;
  fs::path file_;
  BuildOptions options_;
  Project project_;
  Project ours_;
  Listing inlined_;  // the job's own code, only for searching
  std::set<std::string> stand_in_macros_;
  Strategy strategy_;
  OutputCheck output_check_;
  Listing listing_;
  std::vector<Named<int>> contents_;
};

}  // namespace

Reproducer make_reproducer(const FailingCase& failure, ReproducerForm form, const fs::path& file,
                           const ExportTools& tools) {
  if (std::ranges::any_of(failure.job.sources, is_ptx))
    throw JobError("a job whose kernel is PTX cannot be exported as CUDA source; --format witness and npy work");
  if (failure.job.build.installed_torch)
    throw JobError(
        "a job that is built against the installed PyTorch cannot be exported as CUDA source; --format witness and npy "
        "work");
  failure.check_can_be_reproduced();
  if (std::ranges::any_of(failure.test_case.earlier,
                          [&](const Case& call) { return call.variant != failure.test_case.variant; }))
    throw JobError("the witness needs an earlier call with other choices of the matrix; --format witness works");
  if (failure.lacks_expected_values())
    throw JobError("the witness is too large to have kept the reference's outputs; --format witness works");
  return ReproducerWriter(failure, form, file, tools).write();
}

}  // namespace warpcheck
