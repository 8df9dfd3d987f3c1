#include "node/host/enrol.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/table/table.h"

#include <ctype.h>
#include <math.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EUI_BYTES = 8, KEY_BYTES = 16, MOST_NAME_BYTES = 50 /* The Things Stack's limit */, SELFTEST_S = 60 };

/* Every file's columns start alike. */
enum { EUI, NAME, JOIN_EUI, KEY, LATITUDE = JOIN_EUI, LONGITUDE };

static const tk_column node_columns[] = {{"eui|dev eui|device eui", true},
                                         {"name|node|node name|device name", true},
                                         {"latitude|lat"},
                                         {"longitude|lon|lng|long"}};
static const tk_column things_stack_columns[] = {
    {"dev_eui", true},     {"name", true},      {"join_eui", true},     {"app_key", true}, {"id"},
    {"frequency_plan_id"}, {"lorawan_version"}, {"lorawan_phy_version"}};
/* ChirpStack keeps the one key of LoRaWAN 1.0 as the network key. */
static const tk_column chirpstack_columns[] = {
    {"dev_eui", true}, {"name", true}, {"join_eui", true}, {"nwk_key", true}, {"mac_version"}};

typedef struct {
    const char *file;
    const tk_column *columns;
    int column_count;
    char separator;
    bool secret;

    const char *path, *text;
    size_t size; /* 0 if there is no file yet */
    tk_table table;
} list;

enum { THINGS_STACK, CHIRPSTACK, NODES, LISTS };

static bool read_list(tk_pool *pool, const char *site, list *l, tk_error *error)
{
    l->path = tk_pool_printf(pool, "%s/%s", site, l->file);
    if (access(l->path, F_OK) == 0 &&
        !(l->text = tk_file_read(pool, l->path, TK_TABLE_MAX_BYTES, &l->size, error)))
        return false;
    if (l->size)
        return tk_table_parse(pool, l->text, l->size, l->columns, l->column_count, &l->table, error) ||
               tk_fail_within(error, "%s", l->path);
    l->table = (tk_table){.separator = l->separator, .width = l->column_count};
    for (int i = 0; i < l->column_count; i++)
        l->table.place[i] = i + 1;
    return true;
}

static const char *hex(tk_pool *pool, const uint8_t *bytes, size_t size)
{
    tk_line line = {0};
    tk_line_add_hex(&line, bytes, size);
    return tk_pool_printf(pool, "%s", line.text);
}

/* In capitals and without separators; NULL if it is not so many bytes in hex. */
static const char *tidy_hex(tk_pool *pool, const char *text, int size)
{
    uint8_t bytes[KEY_BYTES];
    return tk_text_hex(text, bytes, size) == size ? hex(pool, bytes, (size_t)size) : NULL;
}

static const tk_row *find_eui(tk_pool *pool, const list *l, const char *eui)
{
    for (const tk_row *row = l->table.rows; row < l->table.rows + l->table.row_count; row++) {
        const char *its = tidy_hex(pool, row->cells[EUI], EUI_BYTES);
        if (its && strcmp(its, eui) == 0)
            return row;
    }
    return NULL;
}

static const tk_row *find_name(const list *l, const char *name)
{
    for (const tk_row *row = l->table.rows; row < l->table.rows + l->table.row_count; row++)
        if (tk_text_same(row->cells[NAME], name))
            return row;
    return NULL;
}

static void put_row(tk_table_writer *writer, const list *l, const char *const *cells)
{
    for (int place = 1; place <= l->table.width; place++) {
        int column = 0;
        while (column < l->column_count && l->table.place[column] != place)
            column++;
        const char *cell = column < l->column_count ? cells[column] : "";
        double number;
        if (column > NAME && tk_table_number(cell, &number)) /* or its minus would pass for a formula */
            tk_table_put_number(writer, "%s", cell);
        else
            tk_table_put_text(writer, cell);
    }
    tk_table_end_row(writer);
}

static bool add_row(tk_pool *pool, const list *l, const char *const *cells, tk_error *error)
{
    if (find_eui(pool, l, cells[EUI]))
        return true;
    tk_output output;
    mode_t mask = umask(077);
    if (!l->secret)
        umask(mask);
    bool opened = tk_output_open(&output, l->path, error);
    umask(mask);
    if (!opened)
        return false;
    tk_table_writer writer = {output.stream, .separator = l->table.separator};
    if (l->size) {
        fwrite(l->text, 1, l->size, output.stream);
        if (!strchr("\r\n", l->text[l->size - 1]))
            putc('\n', output.stream);
    } else {
        const char *headings[TK_TABLE_MAX_COLUMNS];
        for (int i = 0; i < l->column_count; i++)
            headings[i] =
                tk_pool_printf(pool, "%.*s", (int)strcspn(l->columns[i].names, "|"), l->columns[i].names);
        put_row(&writer, l, headings);
    }
    put_row(&writer, l, cells);
    return tk_output_commit(&output, error);
}

typedef struct {
    const char *dev_eui, *join_eui, *key;
    bool was_listed;
} identity;

static const char *random_hex(tk_pool *pool, size_t size, bool is_eui)
{
    uint8_t bytes[KEY_BYTES];
    randombytes_buf(bytes, size);
    if (is_eui) /* locally administered, so it is in no maker's range */
        bytes[0] = (uint8_t)((bytes[0] & 0xfc) | 2);
    return hex(pool, bytes, size);
}

/* A name that is listed keeps its keys, so that a board can be replaced or restored. */
static bool choose_identity(tk_pool *pool, const list *lists, const tk_enrolment *wanted, identity *chosen,
                            tk_error *error)
{
    const char *given = wanted->dev_eui ? tidy_hex(pool, wanted->dev_eui, EUI_BYTES) : NULL;
    const char *join_eui =
        tidy_hex(pool, wanted->join_eui ? wanted->join_eui : "0000000000000000", EUI_BYTES);
    if (!join_eui || (wanted->dev_eui && !given))
        return tk_fail(error, "each EUI has 16 hex digits");
    *chosen = (identity){given, join_eui};
    for (int i = 0; i < LISTS; i++) {
        const list *l = &lists[i];
        const tk_row *row = find_name(l, wanted->name);
        const char *listed = row ? tidy_hex(pool, row->cells[EUI], EUI_BYTES) : NULL;
        if (row && (!listed || (chosen->dev_eui && strcmp(listed, chosen->dev_eui) != 0)))
            return tk_fail(error,
                           "%s: line %d gives \"%s\" another EUI than this node's; mend that row, or choose "
                           "another name",
                           l->path, row->line, wanted->name);
        chosen->dev_eui = listed ? listed : chosen->dev_eui;
        if (!l->secret || !row || chosen->was_listed)
            continue;
        *chosen = (identity){listed, tidy_hex(pool, row->cells[JOIN_EUI], EUI_BYTES),
                             tidy_hex(pool, row->cells[KEY], KEY_BYTES), true};
        if (!chosen->join_eui || !chosen->key)
            return tk_fail(
                error, "%s: the keys on line %d are not whole; a spreadsheet may have taken them for numbers",
                l->path, row->line);
    }
    if (!chosen->dev_eui)
        chosen->dev_eui = random_hex(pool, EUI_BYTES, true);
    for (int i = THINGS_STACK; i <= CHIRPSTACK && !chosen->was_listed; i++) {
        const tk_row *row = find_eui(pool, &lists[i], chosen->dev_eui);
        if (row)
            return tk_fail(error, "%s: that EUI belongs to \"%s\"; give that name to restore its keys",
                           lists[i].path, row->cells[NAME]);
    }
    if (!chosen->key)
        chosen->key = random_hex(pool, KEY_BYTES, false);
    return true;
}

static bool add_rows(tk_pool *pool, const list *lists, const tk_enrolment *wanted, const identity *id,
                     const char *lorawan, tk_error *error)
{
    static const char *const plans[TK_REGION_COUNT] = {
        "IN_865_867", "EU_863_870_TTN", "US_902_928_FSB_2", "AU_915_928_FSB_2",
        "AS_923",     "AS_923_2",       "AS_923_3"};
    bool is_old = strcmp(lorawan, "1.0.3") == 0, placed = !isnan(wanted->latitude);
    char *device_id = tk_pool_printf(pool, "eui-%s", id->dev_eui);
    for (char *letter = device_id; *letter; letter++)
        *letter = (char)tolower(*letter);
    const char *const rows[LISTS][TK_COUNT(things_stack_columns)] = {
        [THINGS_STACK] = {id->dev_eui, wanted->name, id->join_eui, id->key, device_id, plans[wanted->region],
                          is_old ? "MAC_V1_0_3" : "MAC_V1_0_4",
                          is_old ? "RP001_V1_0_3_REV_A" : "RP002_V1_0_3"},
        [CHIRPSTACK] = {id->dev_eui, wanted->name, id->join_eui, id->key,
                        is_old ? "LORAWAN_1_0_3" : "LORAWAN_1_0_4"},
        [NODES] = {id->dev_eui, wanted->name, placed ? tk_pool_printf(pool, "%.6f", wanted->latitude) : "",
                   placed ? tk_pool_printf(pool, "%.6f", wanted->longitude) : ""},
    };
    const list *nodes = &lists[NODES];
    if (placed && (!nodes->table.place[LATITUDE] || !nodes->table.place[LONGITUDE]))
        return tk_fail(error, "%s has no columns for latitude and longitude; add them", nodes->path);
    const tk_row *listed = find_eui(pool, nodes, id->dev_eui);
    double latitude, longitude;
    if (placed && listed &&
        !(tk_table_number(listed->cells[LATITUDE], &latitude) &&
          tk_table_number(listed->cells[LONGITUDE], &longitude) &&
          fabs(latitude - wanted->latitude) + fabs(longitude - wanted->longitude) < 1e-5))
        return tk_fail(
            error, "%s: line %d has this node at another place; change it there, and leave --position out",
            nodes->path, listed->line);
    bool done = tk_folder_make(wanted->site, error);
    for (int i = 0; done && i < LISTS; i++)
        done = add_row(pool, &lists[i], rows[i], error);
    return done;
}

/* A server drops the joins of a node that is registered with a later version than its modem's. */
static bool ask_lorawan_version(tk_console *console, const char **version, tk_error *error)
{
    tk_answer findings;
    console->silence_s = SELFTEST_S;
    if (!tk_console_ask(console, "SELFTEST 0", &findings, error))
        return tk_fail_within(
            error, "the self-test does not run; a node of the first release must be flashed first");
    const char *modem = tk_answer_find(&findings, "PASS modem: "),
               *problem = tk_answer_find(&findings, "FAIL modem: ");
    *version = modem ? strrchr(modem, ' ') : NULL;
    if (!*version)
        return tk_fail(error, "%s; `tusker node test` names the wires",
                       problem ? problem : "this chip has no modem");
    ++*version;
    return true;
}

bool tk_enrol(tk_console *console, const tk_enrolment *wanted, tk_enrolled *enrolled, tk_error *error)
{
    tk_pool *pool = console->pool;
    list lists[LISTS] = {
        [THINGS_STACK] = {"things-stack.csv", things_stack_columns, TK_COUNT(things_stack_columns), ';',
                          true},
        [CHIRPSTACK] = {"chirpstack.csv", chirpstack_columns, TK_COUNT(chirpstack_columns), ',', true},
        [NODES] = {"nodes.csv", node_columns, TK_COUNT(node_columns), ','}};
    if (!*wanted->name || strlen(wanted->name) > MOST_NAME_BYTES || strpbrk(wanted->name, "\r\n") ||
        isspace((unsigned char)*wanted->name) ||
        isspace((unsigned char)wanted->name[strlen(wanted->name) - 1]))
        return tk_fail(error, "a name is one line of 1 to %d bytes, with no space at either end",
                       MOST_NAME_BYTES);
    if (sodium_init() < 0)
        return tk_fail(error, "there is no source of random numbers");
    for (int i = 0; i < LISTS; i++)
        if (!read_list(pool, wanted->site, &lists[i], error))
            return false;
    identity id;
    const char *present, *lorawan;
    if (!choose_identity(pool, lists, wanted, &id, error) || !tk_console_ask_eui(console, &present, error))
        return false;
    if (present && !wanted->replace && !(id.was_listed && strcmp(present, id.dev_eui) == 0))
        return tk_fail(
            error,
            "the node already has keys, as %s, and they cannot be read back; --replace gives it others",
            present);
    if (!ask_lorawan_version(console, &lorawan, error) || !add_rows(pool, lists, wanted, &id, lorawan, error))
        return false;
    *enrolled = (tk_enrolled){id.dev_eui, lorawan, id.was_listed};
    return tk_console_ask(
               console,
               tk_pool_printf(pool, "REGION %s %d", tk_regions[wanted->region].name, wanted->spreading), NULL,
               error) &&
           tk_console_ask(console, tk_pool_printf(pool, "KEYS %s %s %s", id.dev_eui, id.join_eui, id.key),
                          NULL, error);
}
