tusker_part(tflite tk_graph)
