wc_library(installation SOURCES installation.cc DEPS wc_sandbox)

# The engine proper knows subjects and back ends only by their interfaces, so it cannot include a compiler's header.
wc_library(check
  SOURCES check.cc context.h
          run/batch_run.cc run/batching.cc run/blame.cc run/deadline.h run/element_index.h run/executor_process.cc
          run/executor_supervisor.cc run/frames.cc run/kernel_executors.cc run/other_batches.cc run/outcome.cc
          run/pipeline.cc run/rounding_noise.cc run/runner.cc run/sampled_stages.cc run/screened_stages.cc
          run/screens.cc run/slots.cc run/stages.cc run/testbed.h
          search/caveats.cc search/climb.cc search/limits.cc search/outside.cc search/preconditions.cc
          search/reach.cc search/search.cc search/search_plan.cc search/serving_plan.cc search/tally.cc
          search/thresholds.cc search/variety.cc
          triage/conditions.cc triage/earlier_calls.cc triage/explain.cc triage/extent.cc triage/identity.cc
          triage/investigate.cc triage/long_loops.cc triage/minimise.cc triage/replay.cc triage/triage.cc
  DEPS wc_backend_interfaces wc_executor_protocol wc_gpu_devices wc_gpu_drawing)

wc_library(engine
  SOURCES baseline.cc cuda_testbeds.cc installed_torch.cc engine.cc mutant_trial.cc mutate.cc python_testbeds.cc
  DEPS wc_backends wc_check wc_cuda_subject wc_mutation wc_python_subject)

if(BUILD_TESTING)
  wc_executable(test_executor SOURCES run/test_executor.cc DEPS wc_executor)
  wc_executable(fake_executor SOURCES testing/fake_executor.cc DEPS wc_executor)
endif()
wc_test(engine
  SOURCES check_test.cc run/executor_supervisor_test.cc run/test_executor.h search/climb_test.cc search/huge_test.cc
          testing/fake_testbed.cc triage/known_test.cc triage/minimise_test.cc
  DEPS wc_check wc_executor wc_property
  NEEDS fake_executor test_executor)
