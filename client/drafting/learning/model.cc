#include "client/drafting/learning/model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/job/cpp_text.h"
#include "core/job/wording.h"

namespace warpcheck::drafting {
namespace {

template <class SomeModel, class Visit>
void for_each_expression(SomeModel& model, Visit visit) {
  for (auto& argument : model.arguments) {
    if (argument.shape) std::ranges::for_each(*argument.shape, visit);
    std::ranges::for_each(argument.strides, visit);
    visit(argument.values.top);
    visit(argument.when);
  }
  for (auto& result : model.results) std::ranges::for_each(result.shape, visit);
  for (auto& requirement : model.requirements) visit(requirement.condition);
  for (auto& dim : model.dims) {
    visit(dim.definition);
    visit(dim.floor);
  }
  if (!model.launch) return;
  std::ranges::for_each(model.launch->grid, visit);
  visit(model.launch->shared_bytes);
}

void substitute(Model& model, const std::string& name, const std::string& replacement) {
  for_each_expression(model, [&](std::string& expression) {
    if (expression == name) {
      expression = replacement;
      return;
    }
    const std::string old = expression;
    const std::vector<std::string_view> words = identifiers_in(old);
    for (const std::string_view word : std::views::reverse(words)) {
      if (word == name) expression.replace(word.data() - old.data(), name.size(), term(replacement));
    }
  });
}

bool has_outside_brackets(const std::string& expression, std::string_view signs) {
  int depth = 0;
  return std::ranges::any_of(expression, [&](char c) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    return depth == 0 && signs.find(c) != std::string_view::npos;
  });
}

}  // namespace

Dim* Model::dim(const std::string& name) {
  const auto found = std::ranges::find(dims, name, &Dim::name);
  return found != dims.end() ? &*found : nullptr;
}

const Dim* Model::dim(const std::string& name) const { return const_cast<Model*>(this)->dim(name); }

Extents Model::dim_names() const {
  Extents all;
  for (const Dim& each : dims) {
    if (each.definition.empty()) all.push_back(each.name);
  }
  return all;
}

std::string Model::new_name(std::string wish) const {
  while (dim(wish) != nullptr || is_keyword(wish) || std::ranges::count(arguments, wish, &Argument::name) > 0 ||
         std::ranges::count(results, wish, &Result::name) > 0 || std::ranges::count(reserved_names, wish) > 0 ||
         std::ranges::count(type_keys, wish, &TypeKey::name) > 0) {
    wish += '_';
  }
  return wish;
}

Dim& Model::add_dim(const std::string& wish, int64_t usual) { return dims.emplace_back(Dim{new_name(wish), usual}); }

// NOLINTBEGIN(performance-unnecessary-value-param): the arguments may lie in what is changed
void Model::define(std::string name, std::string expression) {
  substitute(*this, name, expression);
  dim(name)->definition = expression;
  std::erase_if(dims, [&](const Dim& each) { return each.name == name && !each.is_parameter; });
}

void Model::rename(std::string name, const std::string& wish) {
  if (new_name(wish) != wish) return;
  substitute(*this, name, wish);
  dim(name)->name = wish;
}
// NOLINTEND(performance-unnecessary-value-param)

bool Model::uses(const std::string& name) const {
  bool is_used = false;
  for_each_expression(*this, [&](const std::string& expression) { is_used = is_used || names(expression, name); });
  return is_used;
}

void Model::prune() {
  std::vector<Dim> kept;
  std::ranges::copy_if(dims, std::back_inserter(kept),
                       [&](const Dim& each) { return each.is_parameter || uses(each.name); });
  dims = std::move(kept);
}

bool Model::is_size(const std::string& name) const {
  // What the window of a convolution is made of stays small, unless it is a size somewhere else too.
  const auto has_it = [&](const std::string& extent) { return names(extent, name) && !extent.starts_with('('); };
  const auto sizes_argument = [&](const Argument& each) {
    return each.shape && std::ranges::any_of(*each.shape, has_it);
  };
  const auto sizes_result = [&](const Result& each) { return std::ranges::count(each.shape, name) > 0; };
  return std::ranges::any_of(arguments, sizes_argument) || std::ranges::any_of(results, sizes_result);
}

bool Model::has_offsets() const {
  return std::ranges::any_of(arguments, [](const Argument& each) { return each.values.is_sorted; });
}

Point Model::values_at(const Point& point) const {
  Point own;
  for (const Dim& each : dims) own[each.name] = point.contains(each.name) ? point.at(each.name) : each.usual;
  // One pitch may rest on another.
  Point values = own;
  Point before;
  for (size_t round = 0; round < dims.size() && values != before; ++round) {
    before = values;
    for (const Dim& each : dims) {
      if (!each.definition.empty()) values[each.name] = evaluate(each.definition, values);
      if (!each.floor.empty()) values[each.name] = evaluate(each.floor, values) + own[each.name];
    }
  }
  return values;
}

int64_t evaluate(const std::string& expression, const Point& values) {
  if (const auto found = values.find(expression); found != values.end()) return found->second;
  std::vector<std::string> symbols;
  std::vector<int64_t> numbers;
  for (const auto& [name, value] : values) {
    symbols.push_back(name);
    numbers.push_back(value);
  }
  return Expression::parse(expression, symbols, {}).evaluate(numbers);
}

bool names(const std::string& expression, const std::string& name) {
  return expression.find(name) != std::string::npos && std::ranges::count(identifiers_in(expression), name) > 0;
}

bool is_number(const std::string& expression) {
  return !expression.empty() && expression.find_first_not_of("0123456789") == std::string::npos;
}

std::string term(const std::string& expression) {
  return has_outside_brackets(expression, "+-*/%") ? "(" + expression + ")" : expression;
}

std::string product(const Extents& factors) {
  Extents kept;
  std::ranges::copy_if(factors, std::back_inserter(kept), [](const std::string& factor) { return factor != "1"; });
  if (kept.size() < 2) return kept.empty() ? "1" : kept[0];
  for (std::string& factor : kept) {
    if (has_outside_brackets(factor, "+-/%")) factor = term(factor);
  }
  return fmt::to_string(fmt::join(kept, " * "));
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

}  // namespace warpcheck::drafting
