tusker_part(model tk_base)
