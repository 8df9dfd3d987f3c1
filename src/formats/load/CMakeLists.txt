tusker_part(load tk_onnx tk_tflite tk_graph)
