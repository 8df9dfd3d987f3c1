tusker_part(common)
