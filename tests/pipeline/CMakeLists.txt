wc_header_library(pipeline_testing SOURCES context.h modes.h DEPS wc_engine)
wc_test(pipeline
  SOURCES algebra_test.cc extremes_test.cc faults_test.cc jobs_test.cc kinds_test.cc project_test.cc reach_test.cc
          screening_test.cc serving_test.cc torch_test.cc
  DEPS wc_pipeline_testing NEEDS executors)
wc_test(checkers SOURCES checkers_test.cc DEPS wc_pipeline_testing NEEDS executors)
