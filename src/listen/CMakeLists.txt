tusker_part(listen tk_eval tk_http)
tusker_embed(tk_listen tk_listen_page page/index.html page/page.css page/page.js)
