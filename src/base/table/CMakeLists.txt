find_library(CSV_LIBRARY csv REQUIRED)
tusker_part(table tk_base ${CSV_LIBRARY})
