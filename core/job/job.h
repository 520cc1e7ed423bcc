// A job file, parsed and validated.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/element.h"
#include "core/base/error.h"
#include "core/job/expression.h"

namespace warpcheck {

// Dims, scalars and tensors are each limited to kMaxNames.
inline constexpr int kMaxNames = 32;
inline constexpr int kMaxRank = 8;
inline constexpr int kMaxVariants = 256;
inline constexpr int kMaxAlign = 4096;
inline constexpr int kMaxWaivers = 32;
inline constexpr int kMaxCalls = 100;
inline constexpr int kMaxDevices = 2;

// C++ from the job file. `location` is that of its first character, for #line.
struct Code {
  std::string text;
  SourceLocation location;
};

// Exactly one of `types` and `integers` has entries.
struct MatrixKey {
  std::string name;
  std::vector<ElementType> types;
  std::vector<int64_t> integers;
  SourceLocation location;
};

// A type that is fixed, or chosen by a matrix key.
struct TypeChoice {
  ElementType fixed = ElementType::kF32;
  std::optional<int> matrix_key;
};

// Takes one of `values` or, if there are none, anything in [low, high].
struct Dim {
  std::string name;
  Expression low;
  Expression high;
  std::vector<Expression> values;
  SourceLocation location;
  SourceLocation declared_at;  // its line in the file, even after --set, so the generated code stays the same
  bool is_guessed = false;     // the user gave no bounds, so refusing most of them is no gap in a pass
};

// A value or a bound. Floating types use `floating`. Integer types use `expression` if there is one, else `integer`.
struct Number {
  double floating = 0;
  Int128 integer = 0;
  std::optional<Expression> expression;
};

struct Range {
  Number low;
  Number high;
};

// Takes one of `values` or, if there are none, anything in `range`, which defaults like a tensor's.
struct Scalar {
  std::string name;
  TypeChoice type;
  std::vector<Number> values;
  std::optional<Range> range;
  std::vector<std::string> labels;  // what reports call each of `values`, if it stands for a Python object
  SourceLocation location;
};

enum class Role : uint8_t { kIn, kOut, kInOut };
enum class Order : uint8_t { kAny, kSorted, kDistinct };

struct Tensor {
  std::string name;
  TypeChoice type;
  std::vector<Expression> shape;
  std::vector<Expression> strides;  // empty for row-major
  Role role = Role::kIn;
  bool partial = false;   // the kernel need not write every element
  bool returned = false;  // `call` allocates it, as a PyTorch operator does its result
  bool optional = false;  // it has `when`, and its pointer is null where that is false
  bool strided = false;   // a Python function may get it as any view (core/case/view.h)
  int align = 0;          // in bytes, its own or the job's; the element's size is used where that is larger
  std::optional<Range> range;
  std::vector<double> specials;  // drawn besides the range: NaN and infinities, or an integer type's markers
  Order order = Order::kAny;
  std::optional<int> shares_with;  // the `in` tensor named by `alias` or `overlap`
  bool may_overlap = false;        // the key was `overlap`, not `alias`
  std::optional<int> within;       // set for a view: the tensor that it lies in, which is never a view itself
  Expression offset;               // of a view from the start of that tensor, in the view's own elements
  // Set for an array of structs: their C++ type. The tensor holds their bytes, and one view for each field follows it.
  std::string struct_type;
  std::string field;  // set for the view of a field: the field's name
  // Set for a tensor that the parser adds: the output whose expected values Reference::implementation writes here.
  std::optional<int> expected_of;
  std::optional<int> batch_axis;  // the one whose extent is Job::batch_dim
  SourceLocation location;

  // Whether reports leave its values out, since they mean nothing to the user.
  bool is_hidden() const { return expected_of || !struct_type.empty(); }
};

enum class Tolerance : uint8_t { kAuto, kFixed, kExact, kStrict };

struct EachIndex {
  std::string name;
  Expression extent;
};

struct PythonFunction {
  std::filesystem::path file;  // absolute
  std::string name;
  SourceLocation location;
};

struct Reference {
  std::optional<Code> body;
  std::optional<Code> check;
  std::optional<Code> prepare;
  std::vector<EachIndex> each;  // in the file's order
  Tolerance tolerance = Tolerance::kAuto;
  double rtol = 0;
  double atol = 0;
  std::optional<Code> implementation;  // `host_call` or `gpu_call`; `body` and `each` are then generated
  bool runs_on_device = false;

  std::optional<PythonFunction> python;  // in place of `body`
  bool is_in_subject = false;            // it is part of Job::python

  bool judges_values() const { return body || check || python || is_in_subject; }
  bool is_bounded() const { return tolerance == Tolerance::kAuto || tolerance == Tolerance::kStrict; }
  bool can_be_split() const { return body && !check && !each.empty(); }
};

struct Build {
  std::vector<std::string> flags;
  std::vector<std::filesystem::path> include_dirs;  // absolute
  std::vector<std::string> defines;                 // NAME or NAME=VALUE
  std::vector<std::string> link;                    // as written: a library's name, a path, or a linker flag
  std::optional<std::string> arch;                  // such as "sm_90a"
  bool torch = false;
  bool installed_torch = false;            // with `torch`: the user's own PyTorch, and not the stand-in
  std::filesystem::path compile_commands;  // absolute; empty if there is none
  // The rest comes from that file, which also adds to the above. See core/job/compile_commands.h.
  std::vector<std::filesystem::path> forced_includes;
  std::vector<std::vector<std::string>> own_defines;  // for each source, those that not all of them have
  std::vector<std::filesystem::path> settings_files;  // all that were read for these settings
};

// Switches one of the simulator's checks off for a kernel, a line, or that line in that kernel.
struct Waiver {
  std::string check;           // the name of a finding kind that is `waivable`
  std::string kernel;          // its name without template arguments; empty for any
  std::filesystem::path file;  // absolute; empty for any line
  int line = 0;
  std::string reason;
  SourceLocation location;
};

// The first case of a job that was made from example tensors.
struct Example {
  std::vector<int64_t> dims;
  std::filesystem::path values;  // the elements of each input in row-major order, end to end; empty if it is too large
};

// The [python] table, which the Python package writes. The job then has no code: its sources are Python modules.
struct PythonCheck {
  std::filesystem::path subject;             // the pickled function and reference
  std::vector<std::filesystem::path> files;  // what else they need, such as extension modules
  std::string interpreter;                   // that of the submitter. A server's worker uses its own
  std::vector<std::string> packages;         // that a worker must have
  std::vector<std::string> notes;            // for the result
  bool must_launch = false;                  // a variant that launches no kernel of its own is a finding
  std::optional<Example> example;
};

// The tensor whose values and view a Python check gives to the gradient of each result.
inline constexpr std::string_view kUpstreamGradient = "grad_output";

// Text that is compiled in place of one of the sources, with the same lines.
struct MutatedSource {
  int source = 0;
  std::string text;
};

// Lists are in the file's order. The symbols of every expression are the dims, then the matrix keys. A key whose
// choices are types has an index among them, but no expression may use it.
struct Job {
  std::string name;
  std::filesystem::path path;                  // absolute
  std::vector<std::filesystem::path> sources;  // absolute
  Code call;
  std::optional<Code> setup;
  std::vector<Expression> require;
  std::vector<Expression> refuse;  // a case in which one holds must be turned down
  int calls = 1;
  std::optional<ElementType> precision;  // as written; see Variant::precision
  std::optional<int> precision_key;      // the matrix key, if `precision` names one
  bool tf32 = false;                     // `precision` is f32, but a product's factors may first be cut to tf32
  bool tensor_cores = false;             // `accumulate` allows sums to be done on tensor cores
  bool fast_math = false;
  bool forbids_tensor_cores = false;  // the job says accumulate = "ieee", so the kernel's PTX does not decide
  bool forbids_intrinsics = false;    // likewise for math = "precise"
  bool stream_ordered = false;
  bool deterministic = false;    // the same case gives the same bits on every run
  bool graph = false;            // the call may be captured once and replayed
  std::optional<int> batch_dim;  // the result of an item along this dim has the same bits in any batch
  int devices = 1;               // with more, the tensors may be on another than the current one
  std::vector<MatrixKey> matrix;
  std::vector<Dim> dims;
  std::vector<int> dim_order;  // indices of dims, each after those that its bounds mention
  std::vector<Scalar> scalars;
  std::vector<Tensor> tensors;
  Reference reference;
  Build build;
  std::vector<Waiver> waivers;
  std::optional<MutatedSource> mutation;
  std::optional<PythonCheck> python;  // `call` then has only a location: that of the check in the user's file
};

inline bool is_ptx(const std::filesystem::path& source) {
  return source.extension() == ".ptx" || source.extension() == ".PTX";
}

}  // namespace warpcheck
