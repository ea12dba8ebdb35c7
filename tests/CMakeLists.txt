# Each test_*.c is a Check program and each test_*.py a unittest module; ctest runs both kinds.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC tidemark_parts PkgConfig::CHECK)

set(environment "TIDEMARK=$<TARGET_FILE:tidemark>" PYTHONDONTWRITEBYTECODE=1)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     core/test_*.c storage/test_*.c handlers/test_*.c server/test_*.c
     storage/test_*.py handlers/test_*.py server/test_*.py)
foreach(file IN LISTS tests)
  string(REGEX REPLACE "\\.(c|py)$" "" stem ${file})
  string(REPLACE "/" "." name ${stem})
  if(file MATCHES "\\.c$")
    add_executable(${name} ${file})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
  else()
    add_test(NAME ${name} COMMAND Python3::Interpreter -m unittest tests.${name})
  endif()
  set_tests_properties(${name} PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                       ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
