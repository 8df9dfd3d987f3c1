# The firmware images: .elf and .hex for a debug probe, and .update for `tusker node update`.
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
execute_process(COMMAND ${TUSKER} --version OUTPUT_VARIABLE version)
string(REGEX MATCH "[0-9][0-9.]*" version "${version}")

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories(${root} ${root}/include)
add_compile_options(-O2 -g -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections $<$<BOOL:${TUSKER_WERROR}>:-Werror>)
add_link_options(-nostartfiles --specs=nano.specs -Wl,--gc-sections -L${root}/node/boards)

# All but the loops over pixels and packets is built for size, which leaves more of a slot to the model.
file(GLOB small ${root}/node/core/*.c ${root}/node/drivers/*.c ${root}/common/message.c)
list(FILTER small EXCLUDE REGEX "/(aim|scenery|sketch|lepton_video)\\.c$")
set_source_files_properties(${small} PROPERTIES COMPILE_OPTIONS -Os)

# Links TARGET for the flash from START to END, and leaves what lies there in TARGET.bin.
function(place target chip start end)
  math(EXPR bytes "${end} - ${start}")
  target_link_libraries(${target} PRIVATE ${chip}_flags)
  target_link_options(${target} PRIVATE
    "LINKER:--defsym=tk_flash_start=${${chip}_flash},--defsym=tk_second_slot=${${chip}_second}"
    "LINKER:--defsym=tk_code_start=${start},--defsym=tk_code_bytes=${bytes}" -T${root}/node/boards/${chip}/memory.ld)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${root}/node/boards/cortex-m/sections.ld)
  add_custom_command(TARGET ${target} POST_BUILD COMMAND ${CMAKE_OBJCOPY} -O binary -R .loader -R .second_slot
                     $<TARGET_FILE:${target}> parts/${target}.bin)
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/parts)

# The library CHIP_model, if the model fits the RAM, and its share of a slot with so many further bytes.
function(add_model chip core further_bytes ram)
  file(READ ${root}/node/boards/${chip}/storage.h storage)
  string(REGEX MATCH "SLOT_MODEL_KIB ([0-9]+)" found "${storage}")
  math(EXPR flash "${CMAKE_MATCH_1} + ${further_bytes} / 1024")
  set(folder ${PROJECT_BINARY_DIR}/model-${core})
  set(plan ${MODEL} --target ${core} --max-flash ${flash}K --max-ram ${ram})
  file(REMOVE_RECURSE ${folder})
  execute_process(COMMAND ${TUSKER} compile ${plan} --name model -o ${folder}
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE reason)
  set(${chip}_reason "${reason}" PARENT_SCOPE)
  if(failed)
    return()
  endif()
  execute_process(COMMAND ${TUSKER} profile ${plan} --json OUTPUT_VARIABLE profile)
  if(NOT profile MATCHES "\n  \"cycles\": ([0-9]+)")
    message(FATAL_ERROR "Cannot profile ${MODEL}; the reason is above.")
  endif()
  file(GLOB generated ${folder}/*.c ${folder}/*.S)
  add_library(${chip}_model STATIC compiled_model.c ${generated})
  target_include_directories(${chip}_model PRIVATE ${folder})
  target_link_libraries(${chip}_model PRIVATE ${chip}_flags)
  target_compile_definitions(${chip}_model PRIVATE MODEL_ARENA_SECTION=".bss.arena" MODELLED_CYCLES=${CMAKE_MATCH_1})
endfunction()

# The loader, the library CHIP with the core, the drivers and the port, and the model. The loader lies at FLASH,
# and the slots go from FIRST to SECOND and from there to END.
macro(add_chip chip core fpu ram flash loader_end first second end)
  set(${chip}_flash ${flash})
  set(${chip}_first ${first})
  set(${chip}_second ${second})
  set(${chip}_end ${end})
  add_library(${chip}_flags INTERFACE)
  set(flags -mcpu=${core} -mthumb -mfloat-abi=hard -mfpu=${fpu})
  target_compile_options(${chip}_flags INTERFACE ${flags})
  target_link_options(${chip}_flags INTERFACE ${flags})
  target_compile_definitions(${chip}_flags INTERFACE FIRST_SLOT=${first}u SECOND_SLOT=${second}u SLOTS_END=${end}u)

  set(boards ${root}/node/boards)
  add_executable(${chip}_loader ${root}/node/boot/loader.c ${root}/node/boot/slots.c ${root}/common/crc.c
                 ${boards}/cortex-m/startup.c ${boards}/${chip}/boot.c ${boards}/${chip}/flash.c)
  set_target_properties(${chip}_loader PROPERTIES RUNTIME_OUTPUT_DIRECTORY parts)
  place(${chip}_loader ${chip} ${flash} ${loader_end})

  file(GLOB sources CONFIGURE_DEPENDS ${root}/common/*.c ${root}/node/core/*.c ${root}/node/drivers/*.c
       ${boards}/cortex-m/*.c ${boards}/${chip}/*.c)
  add_library(${chip} OBJECT ${sources} ${root}/node/boot/slots.c)
  target_link_libraries(${chip} PRIVATE ${chip}_flags)

  add_model(${chip} ${core} 0 ${ram})
  set(${chip}_fits_slot 1)
  if(NOT TARGET ${chip}_model)
    set(${chip}_fits_slot 0)
    add_model(${chip} ${core} "(${end} - ${second})" ${ram})
  endif()
endmacro()

function(add_firmware target name main chip start end)
  add_executable(${target} ${main} header.c)
  target_link_libraries(${target} PRIVATE ${chip} $<TARGET_NAME_IF_EXISTS:${chip}_model> m)
  target_compile_definitions(${target} PRIVATE BUILD="${name}" TUSKER_VERSION="${version}" ${ARGN})
  place(${target} ${chip} ${start} ${end})
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E rm -f parts/${target}.header
    COMMAND ${TUSKER} node seal parts/${target}.bin -o parts/${target}.header
    COMMAND ${CMAKE_OBJCOPY} --update-section .header=parts/${target}.header $<TARGET_FILE:${target}>
    COMMAND ${CMAKE_OBJCOPY} -O binary -R .loader -R .second_slot $<TARGET_FILE:${target}> parts/${target}.bin)
endfunction()

# Each slot runs in place, so an update holds the firmware twice, linked for each.
function(add_image name main chip fits_slot)
  set(end ${${chip}_end})
  if(fits_slot)
    set(end ${${chip}_second})
  endif()
  set(loader ${PROJECT_BINARY_DIR}/parts/${chip}_loader.bin)
  add_firmware(${name} ${name} ${main} ${chip} ${${chip}_first} ${end} ${ARGN} LOADER="${loader}"
               HAS_SECOND_SLOT=${fits_slot})
  configure_file(probe_only.S parts/${name}.S COPYONLY)
  target_sources(${name} PRIVATE ${PROJECT_BINARY_DIR}/parts/${name}.S)
  set_source_files_properties(${PROJECT_BINARY_DIR}/parts/${name}.S PROPERTIES
                              OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/parts/${chip}_loader)
  add_dependencies(${name} ${chip}_loader)
  set_target_properties(${name} PROPERTIES SUFFIX .elf)
  add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_OBJCOPY} -O ihex ${name}.elf ${name}.hex)
  if(NOT fits_slot)
    message(WARNING "The model is too large for a slot, so ${name} can only be flashed with a debug probe.")
    file(REMOVE ${PROJECT_BINARY_DIR}/${name}.update)
    return()
  endif()
  add_firmware(${name}-second ${name} ${main} ${chip} ${end} "2 * ${end} - ${${chip}_first}" ${ARGN})
  set_target_properties(${name}-second PROPERTIES RUNTIME_OUTPUT_DIRECTORY parts)
  add_custom_command(OUTPUT ${name}.update DEPENDS ${name} ${name}-second
                     COMMAND ${CMAKE_COMMAND} -E cat parts/${name}.bin parts/${name}-second.bin > ${name}.update)
  add_custom_target(${name}-update ALL DEPENDS ${name}.update)
endfunction()

# The STM32's slots are whole sectors, 4 to 5 and 6 to 7. Each chip's storage.h has the rest of its flash.
add_chip(nrf52840 cortex-m4 fpv4-sp-d16 192K 0x0 0x2000 0x2000 0x51000 0xa0000)
add_chip(stm32f767 cortex-m7 fpv5-d16 448K 0x8000000 0x8008000 0x8020000 0x8080000 0x8100000)
if(NOT TARGET stm32f767_model)
  message(FATAL_ERROR "Cannot compile ${MODEL}: ${stm32f767_reason}")
elseif(NOT TARGET nrf52840_model)
  message(WARNING "The model does not suit the nRF52840, so only the two-chip images are built: ${nrf52840_reason}")
  file(GLOB stale ${PROJECT_BINARY_DIR}/one-chip*)
  foreach(image IN LISTS stale)
    file(REMOVE ${image})
  endforeach()
else()
  add_image(one-chip first_chip.c nrf52840 ${nrf52840_fits_slot} WIRING=TK_BUILD_SHIELD HAS_CAMERA=1 MODEM=tk_modem_e)
  add_image(one-chip-rak3172 first_chip.c nrf52840 ${nrf52840_fits_slot} WIRING=TK_BUILD_RAK3172 HAS_CAMERA=1
            MODEM=tk_rak3172)
endif()
add_image(two-chip-nrf52840 first_chip.c nrf52840 1 WIRING=TK_BUILD_TWO_CHIP HAS_CAMERA=0 MODEM=tk_modem_e)
add_image(two-chip-stm32f767 second_chip.c stm32f767 ${stm32f767_fits_slot})
