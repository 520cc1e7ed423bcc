# Turns a witness into files that stand alone.
wc_library(reproduce
  SOURCES build_options.cc call_source.cc case_source.cc directives.cc failing_case.cc listing.cc npy.cc other_calls.cc
          output_check.cc preamble.cc python_reproducer.cc reproducer.cc strategy.cc tabulation.cc value_lists.cc
  DEPS wc_case wc_compile wc_report wc_oracle
  PRIVATE_DEPS wc_generators wc_python_environment nlohmann_json::nlohmann_json)

# These are copied into reproducers, so they keep to C++17.
add_subdirectory(runtime)

if(BUILD_TESTING)
  wc_executable(simulate_program SOURCES simulate_program.cc DEPS $<LINK_LIBRARY:WHOLE_ARCHIVE,wc_cudart> ${CMAKE_DL_LIBS})
  set_target_properties(simulate_program PROPERTIES ENABLE_EXPORTS ON)

  wc_library(reproducer_testing SOURCES test_program.cc DEPS wc_engine)
  target_compile_definitions(wc_reproducer_testing PRIVATE
    WARPCHECK_BUILD_DIR="${PROJECT_BINARY_DIR}" SIMULATE_PROGRAM="$<TARGET_FILE:simulate_program>")
  add_dependencies(wc_reproducer_testing simulate_program warpcheck-gpu)
endif()
wc_test(reproduce
  SOURCES build_options_test.cc listing_test.cc npy_test.cc recipe_test.cc reproducer_test.cc
  DEPS wc_reproduce wc_reproducer_testing wc_reproducer_runtime wc_property)
