// Every kind of mistake in a job file names its line and its cause.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/job/parse.h"

namespace warpcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string error_in(const std::string& text) {
  try {
    parse_job(text, "/job.toml");
    return "no error";
  } catch (const JobError& error) {
    return error.what();
  }
}

// Each mistake is on the last line of its text, which is added to a valid job.
void expect_refused(std::initializer_list<std::pair<std::string, std::string>> mistakes) {
  for (const auto& [text, cause] : mistakes) {
    const std::string job = "call = 'f();'\nreference.body = ''\n" + text;
    const std::string place = fmt::format("/job.toml:{}: ", std::ranges::count(job, '\n') + 1);
    EXPECT_THAT(error_in(job), AllOf(StartsWith(place), HasSubstr(cause))) << text.substr(0, 200);
  }
}

std::string tensor(const std::string& keys, const std::string& type = "f32") {
  return fmt::format(
      "dims.n = '1..8'\nmatrix.T = ['f32', 'i8']\n[tensors]\nsource = {{ type = 'f32', shape = [] }}\n"
      "x = {{ type = '{}', shape = ['n'], {} }}",
      type, keys);
}

// `pattern` once for each number from 1 to `count`.
std::string numbered(std::string_view pattern, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

TEST(Mistakes, InPromisesAboutServing) {
  const auto batch = [](const std::string& x, const std::string& y = "['n']") {
    return fmt::format(
        "dims.n = '1..8'\ntensors.x = {{ type = 'i32', {} }}\n"
        "tensors.y = {{ type = 'f32', role = 'out', shape = {} }}\nbatch_invariant = 'n'",
        x, y);
  };
  expect_refused({
      {"graph = true", "only a call whose work is on `stream` can be captured"},
      {"devices = 3", "expected 1 or 2"},
      {"devices = 0", "expected 1 or 2"},
      {"batch_invariant = 'rows'", "'rows' is not one of the job's dims"},
      {batch("shape = ['2 * n']"), "unclear which elements of x belong to one item"},
      {batch("shape = ['n', 'n']"), "unclear which elements of x belong to one item"},
      {batch("shape = ['n'], range = [0, 'n - 1']"), "the range of x depends on n"},
      {batch("shape = ['n']", "[]"), "so there is nothing to compare"},
  });
}

TEST(Mistakes, InKeys) {
  expect_refused({
      {"soruces = []", "unknown key 'soruces'; did you mean 'sources'?"},
      {"[Dims]", "did you mean 'dims'?"},
      {"reference.toler = 1", "unknown key 'toler' in reference; did you mean 'tolerance'?"},
      {"[build]\nqqq = 1", "expected one of: flags, include_dirs"},
      {"torch = true", "belongs in [build]"},
      {"[build]\nrequire = []", "belongs above the first [table]"},
      {"[dims]\nn = 4\nrequire = ['n > 1']", "belongs above the first [table]"},
      {"[tensors]\nalign = 16", "belongs above the first [table]"},
      {tensor("stride = [1]"), "did you mean 'strides'?"},
      {"from_the_future = 1\nversion = 2", "format version 2"},
      {"name = ", "not valid TOML"},
      {R"("\u001b[2J" = 1)", R"(unknown key '\x1b[2J')"},
  });
}

TEST(Mistakes, InTopLevelValues) {
  expect_refused({
      {"sources = 'a.cu'", "sources: expected a list in [ ], found a string"},
      {"sources = ['a.cu', './a.cu']", "listed twice"},
      {"math = 'Fast'", "did you mean 'fast'?"},
      {"precision = 'i32'", "expected a floating type"},
      {"align = 12", "not a power of two"},
      {"name = ''", "empty"},
      {"require = ['1 > 2']", "never true"},
      {"reference.rtol = -1", "0 or more"},
      {"build.arch = 'ampere'", "not an architecture"},
      {"build.defines = ['-DX']", "not NAME or NAME=VALUE"},
      {R"(build.flags = ["a\u0000b"])", "NUL"},
  });
}

TEST(Mistakes, OfOmission) {
  EXPECT_EQ(error_in(""), "/job.toml:1: the key 'call' is missing");
  EXPECT_THAT(error_in("call = ' '"), HasSubstr("nothing to run"));
  EXPECT_THAT(error_in("call = 'f();'\n[reference]\nrtol = 1"),
              StartsWith("/job.toml:3: reference.rtol: this needs 'body'"));
  expect_refused({{"[tensors]\nx = { type = 'f32' }", "tensors.x: the key 'shape' is missing"}});
}

TEST(Mistakes, InWaivers) {
  const auto waiver = [](const std::string& keys) { return "waive = [{ " + keys + " }]"; };
  expect_refused({
      {"[waive]", "write [[waive]]"},
      {"[[waive]]\ndeterministic = true", "belongs above the first [table]"},
      {waiver("kernel = 'k', reason = 'r'"), "the key 'check' is missing"},
      {waiver("check = 'races', kernel = 'k', reason = 'r'"), "did you mean 'race'?"},
      {waiver("check = 'wrong-value', kernel = 'k', reason = 'r'"), "expected one of: uninitialized-read, race"},
      {waiver("check = 'race', reason = 'r'"), "say where it applies"},
      {waiver("check = 'race', kernel = 'k'"), "needs a 'reason'"},
      {waiver("check = 'race', kernel = 'k', reason = ' '"), "needs a 'reason'"},
      {waiver("check = 'race', kernel = 'k<float>', reason = 'r'"), "leave out its template arguments"},
      {waiver("check = 'race', at = 'k.cu', reason = 'r'"), "not a file and a line"},
      {waiver("check = 'race', at = 'k.cu:0', reason = 'r'"), "not a file and a line"},
      {waiver("check = 'race', at = 'k.cu:99999999999', reason = 'r'"), "not a file and a line"},
      {"waive = [" + numbered("{{ a = {} }},", kMaxWaivers + 1) + "]", "at most 32 waivers"},
  });
}

TEST(Mistakes, InNames) {
  expect_refused({
      {"dims.n = 1\ntensors.n = { type = 'f32', shape = [] }", "'n' is already a dim, on line 3"},
      {"dims.r = 1\nreference.each = { r = 'r' }", "already a dim"},
      {"dims.row-count = 1", "C++ identifier"},
      {"dims.new = 1", "C++ keyword"},
      {"scalars.k = { type = 'i32' }\nrequire = ['k > 0']", "'k' is a scalar, and an expression can mention only dims"},
      {"matrix.T = ['f32']\ndims.n = 'T'", "'T' is a type"},
      {"matrix.N = [1]\nscalars.k = { type = 'N' }", "holds integers, not types"},
      {"matrix.T = ['f32', 4]", "mixes types and integers"},
      {"matrix.N = [4, 4]", "listed twice"},
      {"matrix.N = []", "empty"},
  });
}

TEST(Mistakes, InViewsAndStructs) {
  const std::string pair = "structs.Pair = { a = 'f32', b = 'i8' }\n";
  expect_refused({{tensor("offset = 1"), "needs 'within'"},
                  {tensor("within = 'x', offset = 1"), "'x' is not a tensor above this one"},
                  {tensor("within = 'source'"), "offset"},
                  {tensor("within = 'source', offset = 1, role = 'out', alias = 'source'"), "has its place already"},
                  {pair + tensor("range = [0, 1]", "Pair"), "belongs on a field"},
                  {pair + tensor("role = 'out', alias = 'source'", "Pair"), "only with the same structs"},
                  {"structs.Pair = {}", "needs a field"},
                  {"structs.half = { a = 'f32' }", "name of a basic type"},
                  {"structs.Pair = { a = 'f32', alignas = 3 }", "not a power of two"},
                  {"structs.Pair = { a = { type = 'f32', shape = [2, 0] } }", "from 1 to 65536 elements"}});
}

TEST(Mistakes, InDims) {
  expect_refused({
      {"dims.n = [1, 8]", "a bare list is ambiguous"},
      {"dims.n = '8..1'", "is empty"},
      {"dims.n = '1..=8'", "is not a range"},
      {"dims.n = 1.5", "expected an integer"},
      {"dims.n = { values = [] }", "empty"},
      {"dims.n = '1..1<<63'", "overflow"},
      {"dims = { a = '1..b', b = { values = ['c'] }, c = 'a' }", "a -> b -> c -> a"},
      {"dims.cols = 4\ndims.ld = 'col..64'", "did you mean 'cols'?"},
  });
}

TEST(Mistakes, InTensors) {
  expect_refused({
      {tensor("role = 'in'", "bf61"), "unknown type 'bf61'; did you mean 'bf16'?"},
      {tensor("role = 'in'", "t"), "did you mean 'T'?"},
      {tensor("role = 'output'"), "did you mean 'out'?"},
      {tensor("strides = [1, 1]"), "one stride for each axis"},
      {tensor("partial = true"), "needs role = \"out\""},
      {tensor("role = 'out', returned = true"), "needs torch = true"},
      {tensor("alias = 'source'"), "belongs on the output"},
      {tensor("role = 'out', alias = 'sorce'"), "did you mean 'source'?"},
      {tensor("role = 'out', alias = 'x'"), "not a tensor with role = \"in\""},
      {tensor("role = 'out', alias = 'source', overlap = 'source'"), "not both"},
      {tensor("specials = ['nan']", "T"), "i8 has no nan"},
      {tensor("specials = [-100]", "u8"), "-100 is outside u8"},
      {tensor("specials = [-100]", "T"), "only a tensor of integers"},
      {tensor("specials = [9007199254740993]", "i64"), "must be within"},
      {tensor("specials = ['inf']", "f8e4m3"), "f8e4m3 has no inf"},
      {"tensors.x = { type = 'f32', shape = [-1] }", "negative"},
  });
}

TEST(Mistakes, InNumbers) {
  expect_refused({
      {tensor("range = [2, 1]"), "reversed"},
      {tensor("range = [1]"), "expected [low, high]"},
      {tensor("range = [0, inf]"), "must be finite"},
      {tensor("range = [0, 1e5]", "f16"), "outside f16, whose largest value is 65504"},
      {tensor("range = [0, 500]", "f8e4m3"), "outside f8e4m3"},
      {tensor("range = [0, 200]", "T"), "200 is outside i8, which holds -128..127"},
      {tensor("range = [0.2, 0.8]", "T"), "holds no integer"},
      {tensor("range = [0, 2.5]", "i32"), "not an integer"},
      {tensor("range = [0, 1e300]", "i128"), "outside i128"},
      {tensor("range = [0, '18446744073709551616']", "u64"), "outside u64"},
      {tensor("range = [0, 'n']"), "only an integer type can depend on dims"},
      {"scalars.a = 1.5", "expected a table such as"},
      {"scalars.a = { type = 'f32', values = [1], range = [0, 1] }", "not both"},
  });
}

TEST(Mistakes, WithPyTorchOrTriton) {
  const std::string torch = "build.torch = true\n";
  expect_refused({
      {torch + tensor("role = 'in'", "i128"), "no tensors of i128"},
      {torch + "structs.S.a = 'f32'\ntensors.x = { type = 'S', shape = [] }", "no tensors of structs"},
      {torch + tensor("role = 'out', returned = true, strides = [2]"), "the launcher decides this"},
      {"triton.file = 'kernel.py'", "warpcheck-triton"},
  });
  EXPECT_THAT(error_in("call = 'y = f();'\n" + torch + "tensors.y = { type = 'f32', shape = [], role = 'out' }"),
              AllOf(StartsWith("/job.toml:3: "), HasSubstr("returned = true")));
}

TEST(Mistakes, PastALimit) {
  expect_refused({
      {numbered("\ndims.n{} = 1", kMaxNames + 1), "more than 32 entries"},
      {numbered("\nmatrix.N{} = [1, 2]", 9), "more than 256 combinations"},
      {"tensors.x = { type = 'f32', shape = [" + numbered("{},", kMaxRank + 1) + "] }", "at most 8 axes"},
      {"a" + numbered(".{}", 16000) + " = 1", "nested deeper"},
  });
  EXPECT_THAT(error_in("a" + numbered(".{}", 100000) + " = 1"), HasSubstr("more than 16384 '.'"));
  EXPECT_THAT(error_in(std::string(kMaxJobBytes + 1, '#')), HasSubstr("at most 1 MiB"));
}

TEST(Mistakes, WithPython) {
  expect_refused({{tensor("strided = true"), "only a Python function"},
                  {"scalars.s = { type = 'i32', values = [1, 2], labels = ['one'] }", "one for each of 'values'"}});
  EXPECT_THAT(error_in("call = 'f();'\nreference.python = 'softmax.py'"), HasSubstr("not a file and a function"));
  EXPECT_THAT(error_in("call = 'f();'\nreference = { python = 'a.py:f', body = '' }"), HasSubstr("cannot go with"));
  EXPECT_THAT(error_in("call = 'f();'\n[python]\nsubject = 's'"), HasSubstr("cannot go with [python]"));
  EXPECT_EQ(error_in("tensors.new = { type = 'f32', shape = [] }\n[python]\nsubject = 's'"), "no error");
}

}  // namespace
}  // namespace warpcheck
