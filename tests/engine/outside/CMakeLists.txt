# A project that knows only the installed library.
cmake_minimum_required(VERSION 3.18)
project(outside C)
find_package(tusker 0.1 REQUIRED)
find_package(Threads REQUIRED)
foreach(library tusker tusker_static)
  add_executable(with_${library} threads.c)
  target_link_libraries(with_${library} PRIVATE tusker::${library} Threads::Threads)
endforeach()
