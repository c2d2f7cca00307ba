cmake_minimum_required(VERSION 3.13)
project(classify C)

find_package(tensorflowlite_c REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE tensorflowlite_c::tensorflowlite_c)

add_executable(classify_static classify.c)
target_link_libraries(classify_static PRIVATE tensorflowlite_c::static -static)
