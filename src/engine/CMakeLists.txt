tusker_part(engine tk_plan)
