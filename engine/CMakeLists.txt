wc_library(engine
  SOURCES baseline.cc blame.cc built_job.cc caveats.cc climb.cc engine.cc executor_host.cc executor_process.cc
          explain.cc frames.cc inquiry.cc installation.cc investigate.cc kernel_hosts.cc lane.cc lane_expected.cc
          lane_sampled.cc limits.cc minimise.cc mutant_trial.cc mutate.cc outcome.cc replay.cc runner.cc search.cc
          search_plan.cc slots.cc tally.cc
  DEPS wc_compile wc_generators wc_mutation)

if(BUILD_TESTING)
  add_executable(test_executor test_executor.cc)
  target_link_libraries(test_executor PRIVATE wc_executor)
endif()
wc_test(engine SOURCES climb_test.cc executor_host_test.cc huge_test.cc minimise_test.cc
  DEPS wc_engine NEEDS test_executor)
