#include "core/job/reference_reads.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/job/cpp_text.h"
#include "core/job/cpp_tokens.h"

namespace warpcheck {
namespace {

using Names = std::set<std::string_view>;

// Deeper statements are taken as one, which finds more and keeps the stack small.
constexpr int kMostDepth = 64;

const std::string& name_in_body(const Tensor& tensor) { return tensor.field.empty() ? tensor.name : tensor.field; }

// For each name in some code, the names that its value may come from.
class DataFlow {
 public:
  // Nothing flows into the `read_only` names.
  DataFlow(const CppTokens& tokens, Names read_only) : tokens_(tokens), read_only_(std::move(read_only)) {
    add_statements(0, tokens.size(), {}, 0);
  }

  Names sources_of(std::string_view name) const {
    Names found;
    std::vector<std::string_view> pending(of_jumps_.begin(), of_jumps_.end());
    for (pending.push_back(name); !pending.empty();) {
      const std::string_view next = pending.back();
      pending.pop_back();
      const auto direct = sources_.find(next);
      if (found.insert(next).second && direct != sources_.end())
        pending.insert(pending.end(), direct->second.begin(), direct->second.end());
    }
    return found;
  }

 private:
  // `conditions` has the names that decide whether the code runs.
  void add_statements(size_t at, size_t end, const Names& conditions, int depth) {
    while (at < end) at = add_statement(at, end, conditions, depth);
  }

  // Returns where the next statement starts.
  size_t add_statement(size_t at, size_t end, const Names& conditions, int depth) {
    if (tokens_[at].starts_with('#') || tokens_[at] == "do") return at + 1;
    const size_t open = at + (tokens_[at + 1] == "constexpr" ? 2 : 1);
    const bool is_control = tokens_.is_among(at, " if for while switch ") && tokens_[open] == "(";
    if (depth < kMostDepth && tokens_[at] == "{") {
      add_statements(at + 1, tokens_.partner(at), conditions, depth + 1);
      return tokens_.partner(at) + 1;
    }
    if (depth < kMostDepth && is_control) {
      const size_t close = tokens_.partner(open);
      const Names inner = with_names(conditions, open, close);
      // Only the parts of a `for` are statements. A bare condition would otherwise count as a call.
      if (tokens_[at] == "for") add_statements(open + 1, close, inner, depth + 1);
      // The `while` that ends a `do` decides about code that has been passed already.
      if (tokens_[close + 1] == ";") of_jumps_.insert(inner.begin(), inner.end());
      const size_t next = add_statement(close + 1, end, inner, depth + 1);
      return tokens_[at] == "if" && tokens_[next] == "else" ? add_statement(next + 1, end, inner, depth + 1) : next;
    }
    size_t last = at;
    while (last < end && tokens_[last] != ";") last = tokens_.partner(last) + 1;
    add_simple(at, last, with_names(conditions, at, last));
    return last + 1;
  }

  // All the names in a statement flow into what it assigns. A call, or a statement that makes a reference, may change
  // any of them.
  void add_simple(size_t first, size_t end, const Names& sources) {
    if (tokens_.is_among(first, " return continue break goto "))
      return of_jumps_.insert(sources.begin(), sources.end());
    Names targets;
    bool makes_reference = false;
    for (size_t at = first; at < end; ++at) {
      makes_reference |= tokens_[at] == "&" && tokens_.is_among(at + 2, " = : ") && is_identifier(tokens_[at + 1]);
      if (tokens_.is_among(at, " = += -= *= /= ")) targets.insert(name_before(at));
    }
    if (targets.empty() || makes_reference) targets = with_names({}, first, end);
    for (const std::string_view target : targets) {
      if (!read_only_.contains(target)) sources_[target].insert(sources.begin(), sources.end());
    }
  }

  // The variable or tensor that is assigned at `sign`: "y" in y(i, j) |= 1, and "best" in best[k].first = 0.
  std::string_view name_before(size_t sign) const {
    size_t at = sign - (tokens_.is_among(sign - 1, " & | ^ % ") ? 2 : 1);
    while (true) {
      while (tokens_.is_among(at, " ) ] ")) at = tokens_.partner(at) - 1;
      // The field of a job's struct is called like a function, and goes by its own name.
      if (!tokens_.is_among(at - 1, " . -> ") || tokens_[at + 1] == "(") return tokens_[at];
      at -= 2;
    }
  }

  Names with_names(Names names, size_t first, size_t end) const {
    for (size_t at = first; at < end; ++at) {
      if (is_identifier(tokens_[at]) && !is_keyword(tokens_[at])) names.insert(tokens_[at]);
    }
    return names;
  }

  const CppTokens& tokens_;
  Names read_only_;
  std::map<std::string_view, Names> sources_;
  Names of_jumps_;  // whatever decides a jump may bear on everything
};

bool is_set_to_one_constant(const Job& job, const CppTokens& tokens, std::string_view name) {
  const auto is_fixed = [&](std::string_view word) {
    return word == "real" || word == "true" || word == "false" || word == "INFINITY" || word == "NAN" ||
           std::ranges::count(job.dims, word, &Dim::name) > 0;
  };
  Names constants;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != name || tokens[at + 1] != "(") continue;
    const size_t sign = tokens.partner(at + 1) + 1;
    size_t end = sign;
    while (end < tokens.size() && tokens[end] != ";") ++end;
    const std::string_view value = tokens.code(sign + 1, end);
    if (tokens[sign] != "=" || !std::ranges::all_of(identifiers_in(value), is_fixed)) return false;
    constants.insert(value);
  }
  return constants.size() <= 1;
}

}  // namespace

Reads reads_for(const Job& job, const Tensor& output) {
  const std::optional<CppTokens> tokens = job.reference.body ? CppTokens::of(job.reference.body->text) : std::nullopt;
  if (!tokens || is_set_to_one_constant(job, *tokens, name_in_body(output))) return {};
  Names read_only = {"real", "i64", "std", "vector", "old"};
  for (const Tensor& tensor : job.tensors) {
    if (tensor.role == Role::kIn) read_only.insert(name_in_body(tensor));
  }
  for (const Scalar& scalar : job.scalars) read_only.insert(scalar.name);
  for (const Dim& dim : job.dims) read_only.insert(dim.name);
  for (const EachIndex& index : job.reference.each) read_only.insert(index.name);

  const Names sources = DataFlow(*tokens, std::move(read_only)).sources_of(name_in_body(output));
  Reads reads;
  for (int i = 0; i < std::ssize(job.tensors); ++i) {
    const Tensor& tensor = job.tensors[i];
    if (tensor.role != Role::kOut && tensor.struct_type.empty() && sources.contains(name_in_body(tensor)))
      reads.tensors.push_back(i);
  }
  for (int i = 0; i < std::ssize(job.scalars); ++i) {
    if (sources.contains(job.scalars[i].name)) reads.scalars.push_back(i);
  }
  for (int i = 0; i < std::ssize(job.dims); ++i) {
    if (sources.contains(job.dims[i].name)) reads.dims.push_back(i);
  }
  return reads;
}

bool may_read_back(const Job& job, const Tensor& output) {
  const std::optional<CppTokens> tokens = job.reference.body ? CppTokens::of(job.reference.body->text) : std::nullopt;
  // A struct's field can be reached without its name.
  if (!tokens || !output.field.empty()) return true;
  int64_t assignments = 0;
  for (size_t at = 0; at < tokens->size(); ++at) {
    if ((*tokens)[at] == output.name && (*tokens)[at + 1] == "(" && (*tokens)[tokens->partner(at + 1) + 1] == "=")
      ++assignments;
  }
  // Unlike `tokens`, this looks into macros.
  return std::ranges::count(tokenize_cpp(job.reference.body->text), output.name, &CppToken::text) != assignments;
}

}  // namespace warpcheck
