tusker_part(graph tk_base)
