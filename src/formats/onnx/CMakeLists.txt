pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)

# protobuf-c sets no limit to nesting, so the fields through which a message holds its own kind stay as bytes.
file(READ ${ONNX_SCHEMA} schema)
string(REGEX REPLACE "GraphProto (g|graphs) =" "bytes \\1 =" schema "${schema}")
string(REGEX REPLACE "TypeProto (elem_type|value_type) =" "bytes \\1 =" schema "${schema}")
file(GENERATE OUTPUT onnx.proto CONTENT "${schema}")
add_custom_command(
  OUTPUT onnx.pb-c.c onnx.pb-c.h
  COMMAND ${PROTOC_C} --c_out=. onnx.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto
  VERBATIM)

tusker_part(onnx tk_graph PkgConfig::PROTOBUF_C)
target_sources(tk_onnx PRIVATE onnx.pb-c.c onnx.pb-c.h)
target_include_directories(tk_onnx SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
