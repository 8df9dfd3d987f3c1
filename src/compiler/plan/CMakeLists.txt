tusker_part(plan tk_graph)
