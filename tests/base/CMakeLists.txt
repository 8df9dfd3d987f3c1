tusker_test(file)
