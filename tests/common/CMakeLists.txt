tusker_test(prepare tk_common)
tusker_test(boxes tk_common)
tusker_test(messages tk_common)
