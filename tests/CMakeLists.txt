wc_test(pipeline SOURCES extremes_test.cc faults_test.cc jobs_test.cc kinds_test.cc torch_test.cc
  DEPS wc_engine NEEDS executors)
include(checkers.cmake OPTIONAL)

if(BUILD_TESTING)
  # The other tests use the build folder's copies, so they would not notice.
  add_test(NAME package.InstallsTheHeadersOfJobsWhereTheyAreIncluded
    COMMAND sh -ec [[rm -rf "$2"; "$0" --install "$1" --prefix "$2" >/dev/null; diff -r "$1/$3" "$2/$3"; rm -rf "$2"]]
            ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/installed share/warpcheck/include)
endif()
