// What is believed so far about a function's arguments. Learning refines it, and a job is written from it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/drafting/probe/trial.h"
#include "core/job/job.h"

namespace warpcheck::drafting {

// Expressions are those of a job file.
using Extents = std::vector<std::string>;
using Point = std::map<std::string, int64_t>;

// The top of a size's range. It is past 65,535 blocks of 64, so that a grid's limit can be reached.
inline constexpr int64_t kLargestSize = 5'000'000;

// A `guess` tells the user what was seen and what to check. It is empty where the launcher itself has confirmed it.
struct Dim {
  std::string name;
  int64_t usual = 0;  // in the first case that ran
  int64_t low = 0;
  int64_t high = kLargestSize;
  std::vector<int64_t> choices;  // in place of the range
  std::string definition;        // if it follows from other dims
  std::string floor;             // of a pitch, whose other members are then its padding
  bool is_parameter = false;
  bool is_frozen = false;  // it keeps its usual value for now, as a flag does until the shapes are known
  std::string guess;

  bool is_free() const { return definition.empty() && !is_frozen; }
};

// The values of a tensor. With `top`, it holds integers from 0 to that.
struct Values {
  std::string top;
  bool is_sorted = false;
  bool is_distinct = false;
  bool is_fraction = false;  // it holds floats from 0 to below 1
};

struct Argument {
  enum class Kind : uint8_t {
    kPointer,
    kTensor,   // PyTorch's
    kInteger,  // the dim of the same name
    kReal,
    kList,  // of integers: the dim of the same name, `length` times
    kText,
    kFixed,    // `text` is its C++
    kMissing,  // no job can make one
  };

  Kind kind = Kind::kMissing;
  std::string name;
  std::string cpp_type;
  std::string cast;  // the type that `call` must convert it to, if any
  ElementType type = ElementType::kF32;
  std::string type_key;  // the matrix key that chooses its type, if any
  std::string text;
  int length = 2;
  double real = 0.5;
  bool takes_any_real = false;

  // The rest is for memory.
  bool is_const = false;
  bool is_optional = false;
  bool is_absent = false;
  std::string when;
  int components = 1;  // elements in what a pointer points to: 4 for float4. They are its last axis
  Extents commented_shape;
  std::optional<Extents> shape;
  bool is_shape_open = true;  // its footprint may still change it
  bool is_shape_exact = true;
  bool is_indexed = false;  // another tensor's values choose which of its elements are used
  Extents strides;
  Values values;
  Role role = Role::kIn;
  int align = 0;
  std::string guess;

  bool is_memory() const { return (kind == Kind::kPointer || kind == Kind::kTensor) && !is_absent; }
  bool rests_on_guess() const { return !is_shape_exact || (!is_floating(type) && !values.top.empty()); }
  int64_t unit_bytes() const { return int64_t{size_of(type)} * components; }
};

struct Result {
  std::string name;
  int index = 0;  // among what the launcher returns
  ElementType type = ElementType::kF32;
  std::string type_key;
  Extents shape;
  bool is_partial = false;
};

struct KernelLaunch {
  std::array<std::string, 3> grid = {"1", "1", "1"};
  std::array<int64_t, 3> block = {1, 1, 1};
  std::string shared_bytes = "0";
};

struct Requirement {
  std::string condition;
  std::string guess;
};

struct TypeKey {
  std::string name;
  std::vector<ElementType> types;
  std::string guess;
};

struct Model {
  std::vector<Argument> arguments;
  std::vector<Dim> dims;
  std::vector<TypeKey> type_keys;
  std::optional<KernelLaunch> launch;  // for a kernel that is called without its launcher
  std::vector<Result> results;
  wc::probe::Packing packing = wc::probe::Packing::kAlone;
  std::vector<Requirement> requirements;
  std::vector<std::string> reserved_names;
  bool ignores_stream = false;
  bool ignores_strides = false;     // of some tensor, which it takes without a check
  bool is_observed = true;          // else it is made from the signature alone
  bool has_own_fault = false;       // one was seen that no guess explains, and the job leaves it in
  std::vector<std::string> doubts;  // what could not be confirmed, and keeps the job from running

  Dim* dim(const std::string& name);
  const Dim* dim(const std::string& name) const;
  Extents dim_names() const;  // of those that have no definition
  // `wish`, with underscores added while something has that name.
  std::string new_name(std::string wish) const;
  Dim& add_dim(const std::string& wish, int64_t usual);
  // Puts `expression` in place of a dim. One that is a parameter stays, with that definition.
  void define(std::string name, std::string expression);
  // It does nothing if the name is taken.
  void rename(std::string name, const std::string& wish);
  // Whether any expression names the dim.
  bool uses(const std::string& name) const;
  // Drops the dims that are neither used nor parameters.
  void prune();
  // Whether a tensor's size depends on it.
  bool is_size(const std::string& name) const;
  bool has_offsets() const;
  // Every dim's value. `point` has those of the free dims that differ from the usual. Throws JobError.
  Point values_at(const Point& point) const;
};

// Throws JobError, as for a division by zero.
int64_t evaluate(const std::string& expression, const Point& values);
bool names(const std::string& expression, const std::string& name);
bool is_number(const std::string& expression);
// With brackets, unless it is one term.
std::string term(const std::string& expression);
std::string product(const Extents& factors);
// Whether one of `words` occurs in `name`, in any letter case.
bool mentions(std::string_view name, std::initializer_list<std::string_view> words);

}  // namespace warpcheck::drafting
