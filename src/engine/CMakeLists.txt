tusker_part(engine tk_model)
