/* The threads of a running station, beside the web server's. The context of each is the tk_station, and it
 * ends when that stops. */
#pragma once

/* Runs the sender against the real services, with a further thread for each request under way. */
void *tk_sender_thread(void *context);
/* Takes uplinks from the [mqtt] broker. */
void *tk_subscriber_thread(void *context);
/* The Things Stack keeps nothing for an absent client, but its Storage Integration does. This reads back from
 * the application of [network] what the station missed. */
void *tk_catch_up_thread(void *context);
/* Reads the inbox of each gammu channel. */
void *tk_modem_inbox_thread(void *context);
void *tk_upkeep_thread(void *context);
/* Forwards events to [influxdb], from wherever it last got to. */
void *tk_influx_thread(void *context);
