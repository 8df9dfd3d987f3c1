tusker_part(scenes tk_data)
tusker_vectorise(tk_scenes)
