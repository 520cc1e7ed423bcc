#include "worker/compile/reference_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "core/job/cpp_text.h"
#include "core/job/line_directive.h"
#include "core/job/reference_reads.h"
#include "oracle/abi.h"
#include "worker/compile/watch_source.h"

namespace warpcheck::oracle {
namespace {

enum class Stage : uint8_t { kPrepare, kBody, kCheck, kScreen };

// Standard headers that are too slow to include always, by a name that calls for them.
constexpr auto kOptionalHeaders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"bitset", "bitset"},
    {"deque", "deque"},
    {"function", "functional"},
    {"map", "map"},
    {"multimap", "map"},
    {"multiset", "set"},
    {"optional", "optional"},
    {"priority_queue", "queue"},
    {"queue", "queue"},
    {"runtime_error", "stdexcept"},
    {"set", "set"},
    {"span", "span"},
    {"stack", "stack"},
    {"string", "string"},
    {"tie", "tuple"},
    {"tuple", "tuple"},
    {"unordered_map", "unordered_map"},
    {"unordered_set", "unordered_set"},
});

#ifdef __x86_64__
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }
#else
bool has_avx2() { return false; }
#endif

// The job's names may hide any of ours, so the source spells ours from the global namespace or starts them warpcheck_.
std::string spelling(ElementType type) {
  return type == ElementType::kBool ? "bool" : fmt::format("::wc_oracle::{}", name_of(type));
}

// The expression with each operand as a Checked. Job expressions have C's grammar, so the rest stays as it is.
std::string checked(const Expression& expression) {
  std::string code;
  for (std::string_view rest = expression.text(); !rest.empty();) {
    const std::string_view word = leading_word(rest);
    if (word.empty()) {
      code += rest.front();
      // Two signs in a row are not C++'s increment or decrement.
      if (rest.front() == '+' || rest.front() == '-') code += ' ';
      rest.remove_prefix(1);
      continue;
    }
    rest.remove_prefix(word.size());
    const size_t next = rest.find_first_not_of(" \t\r\n");
    const bool called = next != std::string_view::npos && rest[next] == '(';
    code += called ? fmt::format("::wc_oracle::Checked::{}", word) : fmt::format("::wc_oracle::Checked({})", word);
  }
  return code;
}

// Whether `code` uses `name`, other than in old(name).
bool mentions(std::string_view code, std::string_view name) {
  std::string_view previous;
  for (const std::string_view identifier : identifiers_in(code)) {
    if (identifier == name && previous != "old") return true;
    previous = identifier;
  }
  return false;
}

class Writer {
 public:
  Writer(const Job& job, const Variant& variant) : job_(job), variant_(variant), reference_(job.reference) {}

  std::string write() && {
    write_includes();
    line("namespace wc_oracle = warpcheck::oracle;");
    write_tensor_info(Stage::kBody);
    if (reference_.prepare) write_stage(Stage::kPrepare, "prepare", *reference_.prepare);
    if (reference_.body || reference_.check) write_stage(Stage::kBody, "body", body());
    if (reference_.check) write_stage(Stage::kCheck, "check", *reference_.check);

    begin_entry("wc_prepare");
    if (reference_.prepare) line("{};", run("prepare", *reference_.prepare));
    line("}}");
    begin_entry("wc_judge");
    if (reference_.body || reference_.check) line("if (!{}) return;", run_body());
    if (reference_.check) line("if (!data->sample && !data->listener) {};", run("check", *reference_.check));
    line("}}");
    return std::move(source_);
  }

  std::string write_screen(KernelTraits kernel, bool has_plain_vectors) && {
    line("#define WARPCHECK_DEVICE_CODE");
    const auto has_specials = [](const Tensor& tensor) { return !tensor.specials.empty(); };
    if (!reference_.prepare && std::ranges::none_of(job_.tensors, has_specials))
      line("#define WARPCHECK_FINITE_TENSORS");
    if (has_plain_vectors) line("#define WARPCHECK_PLAIN_VECTORS");
    line("#define WARPCHECK_ALLOWANCES {}",
         reference_.tolerance == Tolerance::kAuto
             ? fmt::format("Allowances::of<{}>({}, {})", spelling(variant_.precision), kernel, body_options())
             : "Allowances()");
    line("namespace warpcheck::oracle {{}}");
    line("namespace wc_oracle = warpcheck::oracle;");
    line("#include \"oracle/screen.cuh\"");
    write_tensor_info(Stage::kScreen);
    write_stage(Stage::kScreen, "body", body());
    std::string types;
    for (const ElementType type : variant_.tensor_types) types += ", " + spelling(type);
    line("using warpcheck_screen = wc_oracle::Screen<wc::warpcheck_body::warpcheck_arithmetic{}>;", types);
    line("WARPCHECK_DEFINE_SCREEN(warpcheck_screen, warpcheck_tensors, {}, wc::warpcheck_body::warpcheck_run)",
         tolerances());
    return std::move(source_);
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(source_), format, std::forward<Arguments>(arguments)...);
    source_ += '\n';
  }

  // Without a `body`, an empty one applies the rules for elements that it leaves unwritten.
  Code body() const { return reference_.body.value_or(Code{"", {job_.path.string(), 1}}); }

  void write_includes() {
    for (const std::optional<Code>* code : {&reference_.prepare, &reference_.body, &reference_.check}) {
      for (const auto& [name, header] : kOptionalHeaders) {
        if (*code && mentions((*code)->text, name)) line("#include <{}>", header);
      }
    }
    line("#include \"oracle/language.h\"");
  }

  void write_tensor_info(Stage stage) {
    line("static {}constexpr wc_oracle::TensorInfo warpcheck_tensors[] = {{",
         stage == Stage::kScreen ? "__device__ " : "");
    for (size_t i = 0; i < job_.tensors.size(); ++i) {
      const Tensor& tensor = job_.tensors[i];
      const Tensor& whole = tensor.field.empty() ? tensor : job_.tensors[*tensor.within];
      const bool inspected = reference_.check && mentions(reference_.check->text, whole.name) &&
                             (tensor.field.empty() || mentions(reference_.check->text, tensor.field));
      line("{{\"{}\", {}, {}, {}, {}, {}, {}, {}, {}, {}}},", tensor.name, tensor.location.line, tensor.shape.size(),
           size_of(variant_.tensor_types[i]), tensor.role == Role::kOut, !tensor.partial && !inspected, tensor.partial,
           whole.shares_with.value_or(-1), is_computed(tensor),
           stage == Stage::kScreen ? "nullptr"
                                   : "wc_oracle::add_magnitudes<" + spelling(variant_.tensor_types[i]) + ">");
    }
    line("{{}}}};");
  }

  // Whether what `body` writes to an output comes from an input.
  bool is_computed(const Tensor& output) const {
    if (reference_.implementation) return true;
    const Reads reads = reads_for(job_, output);
    return !reads.tensors.empty() || !reads.scalars.empty();
  }

  void write_stage(Stage stage, std::string_view name, const Code& code) {
    // `prepare` stores what its formulas give, not the middle of an interval.
    const bool bounded = stage != Stage::kPrepare && reference_.is_bounded();
    line("namespace wc::warpcheck_{} {{", name);
    line("using warpcheck_arithmetic = ::wc_oracle::Arithmetic<{}, {}, {}, ::wc_oracle::Adder::{}, {}, {}>;",
         spelling(variant_.precision), job_.fast_math, bounded, adder_for(code), job_.tf32,
         bounded && reference_.tolerance == Tolerance::kAuto);
    line("WARPCHECK_DECLARE_REAL");
    const bool is_screen = stage == Stage::kScreen;
    const WatchedSource watched =
        bounded && !is_screen ? watch_source(code.text, real_names()) : WatchedSource{.text = code.text};
    source_ += watched.declarations;
    line("static {} warpcheck_judge) {{", is_screen
                                              ? "__device__ __forceinline__ void warpcheck_run(::wc_oracle::CaseView&"
                                              : "void warpcheck_run(::wc_oracle::Judge&");
    if (stage == Stage::kCheck) write_expectations();
    write_constants();
    const std::string outputs = write_tensors(stage);

    std::string extents;
    std::string indices;
    const std::span<const EachIndex> each = indices_of(stage);
    for (const EachIndex& index : each) {
      line("#undef {}", index.name);
      extents += fmt::format("{}{}", extents.empty() ? "" : ", ", checked(index.extent));
      indices += fmt::format("{}const ::int64_t {}", indices.empty() ? "" : ", ", index.name);
    }
    line("const ::wc_oracle::{}<{}> warpcheck_each{{{}}};", is_screen ? "ScreenEach" : "Each", each.size(), extents);
    // Both `return` and `continue` end an iteration.
    line("warpcheck_each.run_all(warpcheck_judge.whole(), [&]({}) __attribute__((always_inline)) -> void {{ do {{",
         indices);
    write_code({watched.text, code.location});
    line(";}} while (false); }}{});", outputs);
    line("}}\n}}");
  }

  // Factors may have 8 bits if an input has, or if the code names such a type.
  std::string_view adder_for(const Code& code) const {
    if (!job_.tensor_cores) return "kIeee";
    const auto is_narrow = [](ElementType type) { return is_floating(type) && size_of(type) == 1; };
    bool narrow = mentions(code.text, "f8e4m3") || mentions(code.text, "f8e5m2");
    for (size_t i = 0; i < job_.tensors.size(); ++i)
      narrow |= job_.tensors[i].role != Role::kOut && is_narrow(variant_.tensor_types[i]);
    for (size_t i = 0; i < job_.matrix.size(); ++i) {
      const MatrixKey& key = job_.matrix[i];
      narrow |= !key.types.empty() && is_narrow(key.types[variant_.choices[i]]) && mentions(code.text, key.name);
    }
    return narrow ? "kTensorCoresOf8Bits" : "kTensorCores";
  }

  std::set<std::string_view> real_names() const {
    std::set<std::string_view> names;
    for (size_t i = 0; i < job_.tensors.size(); ++i) {
      if (is_floating(variant_.tensor_types[i]) && job_.tensors[i].field.empty()) names.insert(job_.tensors[i].name);
    }
    for (size_t i = 0; i < job_.scalars.size(); ++i) {
      if (is_floating(variant_.scalar_types[i])) names.insert(job_.scalars[i].name);
    }
    return names;
  }

  // `each` repeats `body`. Without one, it repeats a `check` that uses its indices.
  std::span<const EachIndex> indices_of(Stage stage) const {
    const auto in_check = [&](const EachIndex& index) { return mentions(reference_.check->text, index.name); };
    const bool repeated = reference_.body ? stage == Stage::kBody || stage == Stage::kScreen
                                          : stage == Stage::kCheck && std::ranges::any_of(reference_.each, in_check);
    return repeated ? std::span(reference_.each) : std::span<const EachIndex>();
  }

  // What follows the code stays on its last line, where an unclosed bracket is then reported.
  void write_code(const Code& code) {
    const std::string_view text = std::string_view(code.text).substr(0, code.text.find_last_not_of(" \t\r\n") + 1);
    const int last_line = code.location.line + static_cast<int>(std::ranges::count(text, '\n'));
    // Integer matrix keys are macros in the kernel's sources, so #if must see them here too.
    for (size_t i = 0; i < job_.matrix.size(); ++i) {
      if (job_.matrix[i].types.empty()) line("#define {} ({}L)", job_.matrix[i].name, variant_.integers[i]);
    }
    line("{}{}", line_directive(code.location), text);
    for (const MatrixKey& key : job_.matrix) line("#undef {}", key.name);
    source_ += line_directive({code.location.file, last_line});
  }

  void write_expectations() {
    line("::wc_oracle::Check warpcheck_check(warpcheck_judge);");
    line("#define expect(...) warpcheck_check.begin().expect(#__VA_ARGS__, __LINE__, (__VA_ARGS__))");
    line("#define expect_close(...) warpcheck_quoted_expect_close(#__VA_ARGS__, __VA_ARGS__)");
    line(
        "#define warpcheck_quoted_expect_close(TEXT, ...) "
        "warpcheck_check.begin().expect_close<warpcheck_arithmetic>(TEXT, __LINE__, __VA_ARGS__)");
  }

  // A name from the job wins over a macro of the C library.
  void declare(std::string_view name, const SourceLocation& location) {
    line("#undef {}", name);
    source_ += line_directive(location);
  }

  void write_constants() {
    for (size_t i = 0; i < job_.matrix.size(); ++i) {
      const MatrixKey& key = job_.matrix[i];
      declare(key.name, key.location);
      if (key.types.empty()) {
        line("static constexpr ::int64_t {} = {};", key.name, variant_.integers[i]);
      } else {
        line("using {} = {};", key.name, spelling(key.types[variant_.choices[i]]));
      }
    }
    for (size_t i = 0; i < job_.dims.size(); ++i) {
      declare(job_.dims[i].name, job_.dims[i].declared_at);
      line("const ::int64_t {} = warpcheck_judge.dim({});", job_.dims[i].name, i);
    }
    for (size_t i = 0; i < job_.scalars.size(); ++i) {
      declare(job_.scalars[i].name, job_.scalars[i].location);
      line("const auto {} = ::wc_oracle::read_input<warpcheck_arithmetic, {}>(warpcheck_judge.scalar({}));",
           job_.scalars[i].name, spelling(variant_.scalar_types[i]), i);
    }
  }

  // Returns the names of the outputs, each after a comma.
  std::string write_tensors(Stage stage) {
    std::string outputs;
    for (size_t i = 0; i < job_.tensors.size(); ++i) {
      const Tensor& tensor = job_.tensors[i];
      if (!tensor.struct_type.empty()) continue;
      const std::string type = spelling(variant_.tensor_types[i]);
      std::string_view access = "InputAccess";
      std::string more;
      if (stage == Stage::kPrepare) {
        if (tensor.role != Role::kOut) access = "PrepareAccess";
      } else if (tensor.role != Role::kIn && stage != Stage::kCheck) {
        line("{}<warpcheck_arithmetic, {}> warpcheck_output{};",
             stage == Stage::kBody ? "static ::wc_oracle::ExpectedOutput" : "::wc_oracle::ScreenedOutput", type, i);
        access = stage == Stage::kBody ? "BodyAccess" : "ScreenAccess";
        more = fmt::format(", warpcheck_output{}", i);
        outputs += more;
      } else if (tensor.role != Role::kIn) {
        access = "CheckAccess";
        more = ", warpcheck_check";
      }
      const std::string name = tensor.field.empty() ? tensor.name : fmt::format("warpcheck_field{}", i);
      declare(name, tensor.location);
      line("const ::wc_oracle::View<::wc_oracle::{}, warpcheck_arithmetic, {}, {}> {}(warpcheck_judge, {}{});", access,
           type, tensor.shape.size(), name, i, more);
    }
    for (size_t i = 0; i < job_.tensors.size(); ++i) {
      if (!job_.tensors[i].struct_type.empty()) write_struct(i);
    }
    return outputs;
  }

  // Gathers the views of its fields, for `particles.mass(i)`.
  void write_struct(size_t index) {
    std::string members;
    std::string views;
    for (size_t i = index + 1; i < job_.tensors.size() && !job_.tensors[i].field.empty(); ++i) {
      line("#undef {}", job_.tensors[i].field);
      members += fmt::format("decltype(warpcheck_field{})& {}; ", i, job_.tensors[i].field);
      views += fmt::format("warpcheck_field{}, ", i);
    }
    declare(job_.tensors[index].name, job_.tensors[index].location);
    line("const struct {{ {}}} {}{{{}}};", members, job_.tensors[index].name, views);
  }

  void begin_entry(std::string_view symbol) {
    line("extern \"C\" __attribute__((visibility(\"default\")))");
    line("void {}(const wc_oracle::CaseData* data, wc_oracle::Verdict* verdict) {{", symbol);
    line("wc_oracle::Judge judge(*data, warpcheck_tensors, {}, *verdict);", tolerances());
  }

  std::string tolerances() const {
    const bool exact = reference_.tolerance == Tolerance::kExact;
    return fmt::format("wc_oracle::Tolerances::in<{}>({:a}, {:a}, {})", spelling(variant_.precision),
                       exact ? 0 : reference_.rtol, exact ? 0 : reference_.atol, reference_.is_bounded());
  }

  std::string run_body() const {
    if (reference_.tolerance != Tolerance::kAuto) return run("body", body());
    return fmt::format("wc_oracle::BodyRunner<{}>(wc::warpcheck_body::warpcheck_run, {}, judge, {}).run()",
                       spelling(variant_.precision), body().location.line, body_options());
  }

  std::string body_options() const {
    // What the job states counts, whatever the kernel's code has.
    KernelTraits forbidden = 0;
    if ((job_.precision || job_.precision_key) && !job_.tf32) forbidden |= kRoundsToAny | kUsesCoarseTanh;
    if (job_.forbids_tensor_cores) forbidden |= kUsesTensorCores;
    if (job_.forbids_intrinsics) forbidden |= kUsesIntrinsics;
    return fmt::format("{{{}, {}, {}, {}, true}}", forbidden, job_.fast_math, declared_types(), job_.tf32);
  }

  // As C++ that gives their traits.
  std::string declared_types() const {
    // The reference may round to any type, or read one that is packed in integers.
    const auto is_used = [&](std::string_view name) { return mentions(body().text, name); };
    if (is_used("round_to") || is_used("from_bits") || is_used("unpack")) return "wc_oracle::kRoundsToAny";
    std::string traits = "0";
    for (const std::vector<ElementType>* types : {&variant_.tensor_types, &variant_.scalar_types}) {
      for (const ElementType type : *types) traits += fmt::format(" | wc_oracle::kRoundsTo<{}>", spelling(type));
    }
    return traits;
  }

  static std::string run(std::string_view name, const Code& code) {
    return fmt::format("wc_oracle::run_stage(wc::warpcheck_{0}::warpcheck_run, \"{0}\", {1}, judge)", name,
                       code.location.line);
  }

  const Job& job_;
  const Variant& variant_;
  const Reference& reference_;
  std::string source_;
};

}  // namespace

std::string reference_source(const Job& job, const Variant& variant) { return Writer(job, variant).write(); }

std::string screen_source(const Job& job, const Variant& variant, KernelTraits kernel, bool has_plain_vectors) {
  return Writer(job, variant).write_screen(kernel, has_plain_vectors);
}

// In C++17 the standard library's containers and most of its algorithms are not constexpr, so nvcc refuses them. It
// would otherwise take them for device code, and silently leave out what they call.
std::vector<std::string> screen_flags() {
  return {"-std=c++17", "--expt-relaxed-constexpr", "-Werror=cross-execution-space-call", "--fmad=false"};
}

std::vector<std::string> reference_flags() {
  // Integers wrap as they do on the GPU, and nothing reads errno or the floating-point flags. Pairing the fields of a
  // `real` in vectors only stalls loads.
  std::vector<std::string> flags = {
      "-fPIC",   "-fvisibility=hidden",    "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
      "-fwrapv", "-fno-tree-slp-vectorize"};
  // Faster, with the same results.
  if (has_avx2()) flags.insert(flags.end(), {"-mavx2", "-mbmi2"});
  return flags;
}

}  // namespace warpcheck::oracle
