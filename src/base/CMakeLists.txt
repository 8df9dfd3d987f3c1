tusker_part(base m)
