#include "core/job/reference_reads.h"

#include <gtest/gtest.h>

#include "core/job/parse.h"

namespace warpcheck {
namespace {

Job job_with(const std::string& body) {
  return parse_job(R"(sources = ["k.cu"]
call = "k();"
dims = { rows = "1..9", cols = "1..9" }
scalars.s = { type = "f32", range = [0, 1] }
tensors.y = { type = "f32", shape = ["rows"], role = "out" }
tensors.z = { type = "f32", shape = ["rows"], role = "out" }
tensors.a = { type = "f32", shape = ["rows", "cols"] }
tensors.b = { type = "f32", shape = ["rows"] }
reference.each = { r = "rows" }
reference.body = ''')" +
                       body + "'''",
                   "/job.toml");
}

// The names of what `body` reads for y, with a blank after each.
std::string read_for_y(const std::string& body) {
  const Job job = job_with(body);
  const Reads reads = reads_for(job, job.tensors[0]);
  std::string names;
  for (const int i : reads.tensors) names += job.tensors[i].name + " ";
  for (const int i : reads.scalars) names += job.scalars[i].name + " ";
  for (const int i : reads.dims) names += job.dims[i].name + " ";
  return names;
}

TEST(ReferenceReads, KeepsOutputsApart) {
  EXPECT_EQ(read_for_y("y(r) = s * b(r); z(r) = a(r, 0);"), "b s ");
  EXPECT_EQ(read_for_y("real t = 0, n = 0; y(r) = b(r) + z(r); z(r) = s;"), "b s ");
  EXPECT_EQ(read_for_y("i64 n = 0; real t = 0; for (i64 c = 0; c < cols; ++c) { n += 1; t += a(r, c); } y(r) = n;"),
            "cols ");
}

TEST(ReferenceReads, AnOutputIsReadBackUnlessItIsOnlyAssignedTo) {
  const auto reads_y = [](const std::string& body) {
    const Job job = job_with("z(r) = 0;\n" + body);
    return may_read_back(job, job.tensors[0]);
  };
  EXPECT_FALSE(reads_y("y(r) = 0; if (b(r) > 0) y(min(r, 3)) = b(r) + z(r);  // y is set"));
  for (const char* body : {"y(r) += 1;", "y(r) = 1; z(r) = y(r);", "y(r) = y(r) == 0;", "auto& w = y; w(r) = w(r) + 1;",
                           "#define Y y(r)\ny(r) = Y;"})
    EXPECT_TRUE(reads_y(body)) << body;
}

TEST(ReferenceReads, FollowsVariablesContainersAndLambdas) {
  EXPECT_EQ(read_for_y("bool any = false; for (i64 c = 0; c < cols; ++c) any |= a(r, c) > 0; y(r) = any;"), "a cols ");
  EXPECT_EQ(read_for_y("std::vector<real> v; v.push_back(b(r)); y(r) = v[0];"), "b ");
  EXPECT_EQ(read_for_y("real v[2]; for (auto& e : v) e = b(r); y(r) = v[1];"), "b ");
  EXPECT_EQ(read_for_y("P best[1]; best[0].first = b(r); y(r) = best[0].first;"), "b ");
  EXPECT_EQ(read_for_y("auto put = [&](real v) { y(r) = v; }; put(b(r));"), "b ");
}

TEST(ReferenceReads, FollowsConditionsAndJumps) {
  EXPECT_EQ(read_for_y("if (b(r) > 0) y(r) = 1; else y(r) = 0; z(r) = s;"), "b ");
  EXPECT_EQ(read_for_y("y(r) = 0; if (b(r) > 0) return; y(r) = 1;"), "b ");
  EXPECT_EQ(read_for_y("i64 k = 0; do { ++k; } while (k < b(r)); y(r) = k;"), "b ");
}

TEST(ReferenceReads, FindsNothingForOneConstant) { EXPECT_EQ(read_for_y("if (b(r) > 0) y(r) = -1.5f;"), ""); }

}  // namespace
}  // namespace warpcheck
