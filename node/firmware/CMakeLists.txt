# The firmware images, as .elf and .hex:
#   cmake -S node/firmware -B build/firmware -DMODEL=models/elephant.tflite && cmake --build build/firmware
cmake_minimum_required(VERSION 3.18)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(tusker_firmware LANGUAGES C ASM)

get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
set(MODEL ${root}/models/elephant.tflite CACHE FILEPATH "The int8 model")
find_program(TUSKER tusker HINTS ${root}/build DOC "The tusker command" REQUIRED)
option(TUSKER_WERROR "Treat compiler warnings as errors" OFF)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MODEL} ${TUSKER})

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories(${root} ${root}/include)
add_compile_options(-O2 -g -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections $<$<BOOL:${TUSKER_WERROR}>:-Werror>)
add_link_options(-nostartfiles --specs=nano.specs -Wl,--gc-sections -L${root}/node/boards)

# The libraries CHIP, with the core, the drivers and the port, and CHIP_model if the model fits the flash and RAM
# that the node leaves.
function(add_chip chip core fpu flash ram)
  set(flags -mcpu=${core} -mthumb -mfloat-abi=hard -mfpu=${fpu})
  file(GLOB sources CONFIGURE_DEPENDS ${root}/common/*.c ${root}/node/core/*.c ${root}/node/drivers/*.c
       ${root}/node/boards/cortex-m/*.c ${root}/node/boards/${chip}/*.c)
  add_library(${chip} OBJECT ${sources})
  target_compile_options(${chip} PUBLIC ${flags})
  target_link_options(${chip} PUBLIC ${flags} -T${root}/node/boards/${chip}/memory.ld)

  set(folder ${PROJECT_BINARY_DIR}/model-${core})
  file(REMOVE_RECURSE ${folder})
  execute_process(COMMAND ${TUSKER} compile ${MODEL} --target ${core} --name model -o ${folder}
                          --max-flash ${flash} --max-ram ${ram}
                  RESULT_VARIABLE failed OUTPUT_QUIET)
  if(failed)
    return()
  endif()
  file(GLOB generated ${folder}/*.c ${folder}/*.S)
  add_library(${chip}_model STATIC compiled_model.c ${generated})
  target_include_directories(${chip}_model PRIVATE ${folder})
  target_compile_options(${chip}_model PRIVATE ${flags})
  target_compile_definitions(${chip}_model PRIVATE MODEL_ARENA_SECTION=".bss.arena")
endfunction()

function(add_image name main chip)
  add_executable(${name} ${main})
  set_target_properties(${name} PROPERTIES SUFFIX .elf)
  target_link_libraries(${name} PRIVATE ${chip} $<TARGET_NAME_IF_EXISTS:${chip}_model> m)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_OBJCOPY} -O ihex ${name}.elf ${name}.hex)
endfunction()

add_chip(nrf52840 cortex-m4 fpv4-sp-d16 590K 192K)
add_chip(stm32f767 cortex-m7 fpv5-d16 860K 448K)
if(NOT TARGET stm32f767_model)
  message(FATAL_ERROR "Cannot compile ${MODEL}; the reason is above.")
elseif(NOT TARGET nrf52840_model)
  message(WARNING "The model does not suit the nRF52840, so only the two-chip images are built.")
  file(GLOB stale ${PROJECT_BINARY_DIR}/one-chip*)
  foreach(image IN LISTS stale)
    file(REMOVE ${image})
  endforeach()
else()
  add_image(one-chip first_chip.c nrf52840 HAS_CAMERA=1 MODEM=tk_modem_e)
  add_image(one-chip-rak3172 first_chip.c nrf52840 HAS_CAMERA=1 MODEM=tk_rak3172)
endif()
add_image(two-chip-nrf52840 first_chip.c nrf52840 HAS_CAMERA=0 MODEM=tk_modem_e)
add_image(two-chip-stm32f767 second_chip.c stm32f767)
