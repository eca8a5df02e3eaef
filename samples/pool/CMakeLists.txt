cmake_minimum_required(VERSION 3.20)
project(server LANGUAGES C)

find_package(gpumem REQUIRED)
add_executable(server server.c pool.c)
target_compile_options(server PRIVATE -g)
target_link_libraries(server PRIVATE gpumem::gpumem)
