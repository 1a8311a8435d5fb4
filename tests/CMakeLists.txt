find_package(GTest REQUIRED CONFIG)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

add_library(rooftile_test_support INTERFACE)
target_link_libraries(rooftile_test_support INTERFACE rooftile_base GTest::gtest_main GTest::gmock
                      ${RAPIDCHECK_LIBRARY})
target_compile_definitions(rooftile_test_support INTERFACE
                           ROOFTILE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

rooftile_precompile(rooftile_test_headers <gmock/gmock.h>)
target_link_libraries(rooftile_test_headers PRIVATE GTest::gmock)
target_compile_options(rooftile_test_headers PRIVATE -O0)
set_target_properties(rooftile_test_headers PROPERTIES POSITION_INDEPENDENT_CODE OFF)

foreach(folder IN LISTS ROOFTILE_FOLDERS ITEMS bench compiled fuzz)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
