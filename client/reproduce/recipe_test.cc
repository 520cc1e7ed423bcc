#include "client/reproduce/runtime/recipe.h"

#include <gtest/gtest.h>

#include "client/reproduce/value_lists.h"
#include "core/case/image.h"
#include "core/case/names.h"
#include "core/case/tiling.h"
#include "core/case/values.h"
#include "core/job/parse.h"
#include "tests/property/property.h"

namespace warpcheck {
namespace {

// A reproducer has its own generator, which must give the bytes that the search did.
TEST(Recipe, ExpandsAsTheSearchDoes) {
  const Shape shape{.rank = 3, .extents = {2, 3, 17}, .strides = {120, 40, 2}, .count = 102, .span = 233};
  check_property(6000, [&] {
    const auto type = static_cast<ElementType>(*index_below(kElementNames.size()));
    Tensor tensor{.order = static_cast<Order>(*index_below(3))};
    if (*index_below(2) == 1) tensor.range = Range{{-3.5, -3}, {200, 200}};
    if (is_floating(type) && size_of(type) > 1 && *index_below(2) == 1) tensor.specials = {NAN, -INFINITY};
    if (!is_floating(type) && size_of(type) > 1 && *index_below(2) == 1)
      tensor.specials = {lowest_integer(type) < 0 ? -100.0 : 999.0, 7};
    const Domain domain = Domain::of(type, tensor.range, {});
    RC_PRE(tensor.order != Order::kDistinct || domain.has(shape.count));
    const Fill fill{static_cast<Pattern>(1 + *index_below(names_of(Pattern{}).size() - 1)),
                    static_cast<Sprinkle>(*index_below(names_of(Sprinkle{}).size())), *any_bits(),
                    *rc::gen::element(0.0, 1.0, -2.5, 1000.0, 1e30), *rc::gen::element(0.0, 1.0, 7.25, 300.0, 1e40)};
    std::vector<unsigned char> wanted(shape.span * size_of(type));
    std::vector<unsigned char> got = wanted;
    write_values(tensor, domain, shape, fill, reinterpret_cast<std::byte*>(wanted.data()));

    const std::string low = entry_for(type, from_ordinal(type, domain.lowest));
    const std::string high = entry_for(type, from_ordinal(type, domain.highest));
    const std::string pattern(name_of(fill.pattern));
    const std::string sprinkle(name_of(fill.sprinkle));
    const char* order = std::array{"any", "sorted", "distinct"}[static_cast<size_t>(tensor.order)];
    repro::expand({.type = type,
                   .shape = {2, 3, 17},
                   .strides = {120, 40, 2},
                   .recipe = {pattern.c_str(), fill.seed, fill.centre, fill.spread, low.c_str(), high.c_str(), order,
                              sprinkle.c_str(), tensor.specials}},
                  got.data());
    ASSERT_EQ(got, wanted) << name_of(type) << ' ' << pattern << ' ' << sprinkle << ' ' << order << ' ' << fill.centre
                           << ' ' << fill.spread;
  });
}

TEST(Recipe, RepeatsThroughAHugeBufferAsTheSearchDoes) {
  const Job job = parse_job(R"toml(
    sources = ["kernel.cu"]
    call = ";"
    tensors.x = { type = "u8", shape = [3, "1 << 25"], strides = ["1 << 26", 1] })toml",
                            "/job.toml");
  const Variant variant = variants_of(job).front();
  const Case test_case{.tensors = {{.offset = 3, .fill = {.pattern = Pattern::kUniform, .seed = 7, .spread = 99}}}};
  const Layout layout = lay_out(job, variant, test_case);
  repro::Image wanted(layout.bytes);
  write_images(job, variant, test_case, layout, reinterpret_cast<std::byte*>(wanted.data()));
  const BufferLayout& buffer = layout.buffers[0];
  const repro::Case test{
      .buffers = {{buffer.data_at, buffer.data_bytes, layout.bytes - buffer.data_at - buffer.data_bytes, 1,
                   ElementType::kU8, wanted[0]}},
      .tensors =
          {{.type = ElementType::kU8,
            .recipe =
                {.pattern = "uniform", .seed = 7, .spread = 99, .low = "0", .high = "255", .period = kPeriodBytes}}},
      .expand = repro::expand};
  EXPECT_TRUE(repro::images_of(test)[0] == wanted);
}

TEST(Recipe, EveryEntryReadsBackAsItsBits) {
  check_property(20000, [] {
    const auto type = static_cast<ElementType>(*index_below(kElementNames.size()));
    const Bits bits = (Bits{*any_bits()} << 64 | *any_bits()) >> (128 - 8 * size_of(type));
    ASSERT_TRUE(repro::parse(type, entry_for(type, bits)) == bits) << entry_for(type, bits);
  });
}

}  // namespace
}  // namespace warpcheck
