#include "client/reproduce/call_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/job/cpp_text.h"
#include "worker/compile/call_wrapper.h"

namespace warpcheck {
namespace {

constexpr const char* kCatchRefusal = R"(catch (const c10::Error& refusal) {
    std::printf("the launcher turned the case down: %s\n", refusal.what());
    wc::skip();
  })";

// The value as a literal where one is exact, or else by its bits.
std::string literal(const Job& job, ElementType type, Bits bits) {
  std::string text = format_element(type, bits);
  if (is_floating(type) && size_of(type) >= 4 && std::isfinite(decode_float(type, bits))) {
    return text + (text.find_first_of(".e") == std::string::npos ? ".0" : "") + (size_of(type) == 4 ? "f" : "");
  }
  if (!is_floating(type) && decode_integer(type, bits) > INT64_MIN && decode_integer(type, bits) <= INT64_MAX)
    return text;
  const std::string high = size_of(type) > 8 ? fmt::format(", {:#x}", static_cast<uint64_t>(bits >> 64)) : "";
  return fmt::format("wc::with_bits<{}>({:#x}{}) /* {} */", value_type(job, type), static_cast<uint64_t>(bits), high,
                     text);
}

// One function makes all of the calls, since the job's code may have static variables.
class Literals {
 public:
  Literals(const FailingCase& failure, std::span<const OtherCall> others) : calls_{&failure} {
    for (const OtherCall& other : others) calls_.push_back(&other.call);
  }

  // An expression for the value that `bits_in(call)` gives for the present call.
  template <class BitsIn>
  std::string of(ElementType type, BitsIn bits_in) const {
    const Job& job = calls_.front()->job;
    std::vector<std::string> texts;
    texts.reserve(calls_.size());
    for (const FailingCase* call : calls_) texts.push_back(literal(job, type, bits_in(*call)));
    if (std::ranges::count(texts, texts.front()) == std::ssize(texts)) return texts.front();
    return fmt::format("wc::by_call<{}>({{{}}})", value_type(job, type), fmt::join(texts, ", "));
  }

  template <class NumberIn>
  std::string integer(NumberIn number_in) const {
    return of(ElementType::kI64, [&](const FailingCase& call) { return static_cast<uint64_t>(number_in(call)); });
  }

 private:
  std::vector<const FailingCase*> calls_;
};

CaseText case_as_literals(const FailingCase& failure, const Literals& literals) {
  const auto dim = [&](size_t i) {
    return literals.integer([&](const FailingCase& call) { return call.test_case.dims[i]; }) + ";";
  };
  const auto scalar = [&](size_t i) {
    return literals.of(failure.variant.scalar_types[i], [&](const FailingCase& call) {
      return call.test_case.scalars[i];
    }) + ";";
  };
  const auto tensor = [&](size_t i) {
    const auto list = [&](Index Shape::* numbers) {
      std::vector<std::string> entries(failure.layout.tensors[i].shape.rank);
      for (size_t axis = 0; axis < entries.size(); ++axis)
        entries[axis] =
            literals.integer([&](const FailingCase& call) { return (call.layout.tensors[i].shape.*numbers)[axis]; });
      return fmt::format("{{{}}}", fmt::join(entries, ", "));
    };
    return TensorText{fmt::format("warpcheck_tensors[{}]", i), list(&Shape::extents), list(&Shape::strides),
                      torch_type(failure.variant.tensor_types[i])};
  };
  return {dim, scalar, tensor};
}

// `values` is null for `setup`.
void add_function(std::string_view signature, const Code& code, const CaseText* values, const FailingCase& failure,
                  const Project& project, Listing& listing) {
  // The macros of system headers are not known, but they are seldom in lower case.
  const auto may_be_macro = [&](const std::string& name) {
    return listing.macros().contains(name) || std::ranges::any_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
  };
  const CallWrapper wrapper = wrap_call(
      failure.job, failure.variant,
      {.reader = Reader::kPerson,
       .may_be_macro = may_be_macro,
       .values = values,
       .torch_call = fmt::format(
           "wc::aten::Call({}, {}, {})", failure.job.devices > 1 ? "c10::Device(c10::kCUDA, wc::device)" : "c10::kCUDA",
           failure.job.stream_ordered ? "wc::stream" : "nullptr",
           values != nullptr ? "[](size_t bytes, size_t, const char*) { return wc::allocate(bytes); }" : "nullptr"),
       .has_results = "!wc::skipped",
       .catch_clause = kCatchRefusal});

  const std::string_view text = std::string_view(code.text).substr(0, code.text.find_last_not_of(" \t\r\n") + 1);
  const std::string indent(values != nullptr ? 4 : 2, ' ');
  // Indenting would change a raw string, or a line that continues another.
  const bool keep = text.find("R\"") != std::string_view::npos || text.find("\\\n") != std::string_view::npos;
  std::string indented;
  for (const SourceLine& line : scan_lines(text))
    indented += fmt::format("{}{}\n", keep ? "" : indent + "  ", line.text);
  listing.add(fmt::format("{} {{\n{}{}{{\n", signature, wrapper.before, indent));
  listing.add_code(project, indented, code.location);
  listing.add(fmt::format("{}{}}}\n{}}}\n", text.ends_with(';') ? "" : indent + "  ;\n", indent, wrapper.after));
}

}  // namespace

std::string choices_source(const FailingCase& failure, const BuildOptions& options) {
  return define_directives(options.defines) + variant_declarations(failure.job, failure.variant, Reader::kPerson);
}

void add_call(const FailingCase& failure, std::span<const OtherCall> others, const Project& project, Listing& listing) {
  const Job& job = failure.job;
  listing.add("using namespace wc::helpers;\n\n");
  if (job.setup) {
    add_function("void warpcheck_setup()", *job.setup, nullptr, failure, project, listing);
  } else {
    listing.add("void warpcheck_setup() {}\n");
  }
  const Literals literals(failure, others);
  const CaseText values = case_as_literals(failure, literals);
  add_function("\nvoid warpcheck_call([[maybe_unused]] void* const* warpcheck_tensors)", job.call, &values, failure,
               project, listing);
}

}  // namespace warpcheck
