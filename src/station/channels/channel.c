#include "station/channels/channel.h"

#include "station/core/json.h"

#include <stdarg.h>

bool tk_channel_carries(const tk_channel_type *type, tk_text_kind kind)
{
    _Static_assert(TK_TEXT_LATE <= 64, "each kind of message has a bit");
    if (kind == TK_TEXT_PICTURE)
        return type && type->pictures;
    return !type || !type->kinds || type->kinds & TK_KIND(kind);
}

const char *tk_outgoing_json(tk_pool *pool, const tk_outgoing *m)
{
    return tk_json_text(pool, json_pack("{si sI ss ss ss sb ss so ss? ss? so so ss* ss*}", "version", 1, "id",
                                        (json_int_t)m->id, "kind", m->kind, "to", m->address, "text", m->text,
                                        "late", m->late, "time", tk_time_stamp(m->about).text, "incident",
                                        m->incident ? json_integer(m->incident) : json_null(), "eui",
                                        *m->eui ? m->eui : NULL, "node", *m->node ? m->node : NULL,
                                        "latitude", tk_json_number(m->place.latitude), "longitude",
                                        tk_json_number(m->place.longitude), "subject",
                                        *m->subject ? m->subject : NULL, "picture",
                                        m->png ? tk_base64(pool, m->png, m->png_size) : NULL));
}

tk_delivery tk_delivery_problem(tk_result result, const char *format, ...)
{
    tk_delivery delivery = {result};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(delivery.problem, sizeof delivery.problem, format, arguments);
    va_end(arguments);
    return delivery;
}

void tk_sending_close(tk_sending *sending)
{
    tk_pool_free(&sending->pool);
    curl_easy_cleanup(sending->curl);
    sending->curl = NULL;
}
