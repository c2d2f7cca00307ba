cmake_minimum_required(VERSION 3.13)
project(classify C)

find_package(tensorflowlite_c REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE tensorflowlite_c::tensorflowlite_c)

if(TARGET tensorflowlite_c::static) # Windows has no archive.
  add_executable(classify_static classify.c)
  target_link_libraries(classify_static PRIVATE tensorflowlite_c::static)
  if(NOT APPLE) # Apple's C library is never linked statically.
    target_link_options(classify_static PRIVATE -static)
  endif()
endif()
