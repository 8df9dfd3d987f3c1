# Compiler settings for everything that runs on the host.
include(GNUInstallDirs)
find_package(PkgConfig) # libtusker alone does without

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2") # contracts stay asserted
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE TUSKER_VERSION="${PROJECT_VERSION}")
# A fused multiply-add would round scales and tables differently from one host to the next.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
                    -ffp-contract=off)
if(TUSKER_WERROR)
  add_compile_options(-Werror)
endif()
if(TUSKER_SANITIZE OR TUSKER_FUZZ)
  add_compile_options(-g -O1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  set(CMAKE_C_FLAGS_RELEASE "")
endif()
if(TUSKER_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

set(TUSKER_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Other people's models and data, for tests")
set(TUSKER_PYTHON python3 CACHE STRING "A Python that has the packages in tests/requirements.txt")
