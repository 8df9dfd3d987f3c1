#include "base/numbers.h"
#include "http/access.h"
#include "station/channels/http_client.h"
#include "station/core/url.h"

#include <string.h>

enum { SUBJECT_WORD_BYTES = 39, SUBJECT_WORDS = 4, BODY_LINE_BYTES = 57 };
#define BOUNDARY "=_tusker" /* base64 has no _ */

/* The start of the text, as RFC 2047 words, which must not split a character. */
static void put_subject(tk_pool *pool, FILE *out, const char *text)
{
    fputs("Subject:", out);
    for (int word = 0; word == 0 || (word < SUBJECT_WORDS && *text); word++) {
        size_t size = strnlen(text, SUBJECT_WORD_BYTES);
        while (size > 0 && (text[size] & 0xc0) == 0x80)
            size--;
        fprintf(out, " =?UTF-8?B?%s?=\r\n", tk_base64(pool, text, size));
        text += size;
    }
}

static void put_part(tk_pool *pool, FILE *out, const char *type, const char *bytes, size_t size)
{
    fprintf(out, "Content-Type: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n", type);
    for (size_t at = 0; at < size; at += BODY_LINE_BYTES)
        fprintf(out, "%s\r\n", tk_base64(pool, bytes + at, TK_MIN(size - at, BODY_LINE_BYTES)));
}

static void compose(tk_pool *pool, FILE *out, const char *from, const tk_outgoing *m)
{
    char date[64];
    const char *domain = strrchr(from, '@');
    fprintf(out, "Date: %s\r\nFrom: <%s>\r\nTo: <%s>\r\nMessage-ID: <tusker.%lld.%lld%s>\r\n",
            tk_time_format(tk_now(), "%a, %d %b %Y %H:%M:%S %z", date, sizeof date), from, m->address,
            (long long)m->id, (long long)m->about, domain ? domain : "@localhost");
    put_subject(pool, out, m->text);
    fputs("MIME-Version: 1.0\r\n", out);
    if (m->png)
        fputs("Content-Type: multipart/mixed; boundary=\"" BOUNDARY "\"\r\n\r\n--" BOUNDARY "\r\n", out);
    put_part(pool, out, "text/plain; charset=utf-8", m->text, strlen(m->text));
    if (m->png) {
        fputs("--" BOUNDARY "\r\nContent-Disposition: attachment; filename=picture.png\r\n", out);
        put_part(pool, out, "image/png", m->png, m->png_size);
        fputs("--" BOUNDARY "--\r\n", out);
    }
}

static CURL *prepare(tk_sending *s)
{
    tk_url url;
    bool local = tk_url_parse(s->service->url, &url) && tk_host_is_loopback(url.host);
    CURL *curl = tk_curl_prepare(s, s->service->url);
    curl_easy_setopt(curl, CURLOPT_USE_SSL,
                     (long)(local && !s->service->ca_file ? CURLUSESSL_NONE : CURLUSESSL_ALL));
    return curl;
}

/* Replies 530 to 538 are about the login, which can be put right; 550 and above are about the message. */
static tk_delivery perform(CURL *curl)
{
    enum { MAILBOX_UNAVAILABLE = 550 };
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_OK)
        return (tk_delivery){TK_SENT};
    return tk_delivery_problem(status >= MAILBOX_UNAVAILABLE ? TK_FAILED : TK_RETRY, "%s (SMTP %ld)",
                               curl_easy_strerror(code), status);
}

static tk_delivery send_email(tk_sending *s, const tk_outgoing *m)
{
    FILE *mail =
        fmemopen(NULL, 2 * (strlen(m->text) + m->png_size) + strlen(s->service->from) * 2 + 2048, "w+");
    if (!mail)
        return tk_delivery_problem(TK_RETRY, "out of memory");
    compose(&s->pool, mail, s->service->from, m);
    rewind(mail);
    CURL *curl = prepare(s);
    struct curl_slist *recipients = curl_slist_append(NULL, m->address);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, s->service->from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_READDATA, mail);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    tk_delivery delivery = perform(curl);
    curl_slist_free_all(recipients);
    fclose(mail);
    return delivery;
}

/* Logs in and does nothing. */
static tk_delivery probe_email(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    CURL *curl = prepare(s);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "NOOP");
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    return perform(curl);
}

const tk_channel_type tk_channel_email = {"email",
                                          send_email,
                                          "smtp",
                                          TK_NEEDS_FROM,
                                          "^[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+$",
                                          "an e-mail address",
                                          10,
                                          .probe = probe_email,
                                          .pictures = true};
