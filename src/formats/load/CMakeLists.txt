tusker_part(load tk_onnx tk_engine tk_graph)
