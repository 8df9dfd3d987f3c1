tusker_part(common m)
