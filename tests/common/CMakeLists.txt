tusker_test(prepare tk_common)
tusker_test(messages tk_common)
