tusker_part(plan tk_model)
