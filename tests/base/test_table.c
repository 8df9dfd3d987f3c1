#include "tests/support/testing.h"

#include "base/numbers.h"
#include "base/random.h"
#include "base/table/table.h"

static const tk_column columns[] = {{"name", true}, {"latitude|lat", true}, {"radius_km", false}};

static bool parse(const char *text, tk_table *table, tk_error *error)
{
    return tk_table_parse(&tk_test_pool, text, strlen(text), columns, TK_COUNT(columns), table, error);
}

static void every_spelling_gives_the_same_rows(void **state)
{
    (void)state;
    const char *files[] = {
        "name,latitude\nÉko,26.5\nb,-1\n",
        "\xef\xbb\xbfName;LAT\r\nÉko;26,5\r\nb;-1",
        "sep=;\rname\r\r\"Lat\"\t\"Name\"\tnotes\r\t\t\r26.5\t Éko \tx\r−1\tb\r",
        "Contacts, \"north\",\n\n,name,lat,\n,Éko\xc2\xa0,\"26,5\",\n,name,lat\n,\"=\"\"b\"\"\",'-1,,,\n",
    };
    for (int i = 0; i < TK_COUNT(files); i++) {
        tk_table table;
        tk_error error;
        double first, second;
        TK_CHECK(parse(files[i], &table, &error), "file %d: %s", i, error.message);
        TK_CHECK(table.row_count == 2, "file %d has %d rows", i, table.row_count);
        assert_string_equal(table.rows[0].cells[0], "Éko");
        assert_string_equal(table.rows[1].cells[0], "b");
        assert_string_equal(table.rows[1].cells[2], "");
        assert_true(table.present[1] && !table.present[2]);
        assert_true(tk_table_number(table.rows[0].cells[1], &first) && first == 26.5);
        assert_true(tk_table_number(table.rows[1].cells[1], &second) && second == -1);
    }
}

static void messages_name_the_line_and_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"", "no header row with a column \"name\""},
        {"title\nname,x\n", "line 2: the header has no column \"latitude\""},
        {"name,lat,latitude\n", "two columns mean \"latitude\""},
        {"name,lat\n\"a\nb\",1\n\nc,26,5\n", "line 5 has more cells"},
        {"name,lat\na,1\n\"b,2\nc,3\n", "line 3: a quotation mark"},
        {"name,lat\r\n\xc9ko,1\r\n", "line 2 is not UTF-8"},
        {"\xff\xfen", "line 1 is not UTF-8"},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        tk_table table;
        tk_error error;
        assert_false(parse(cases[i][0], &table, &error));
        assert_contains(error.message, cases[i][1]);
    }
    const char *not_numbers[] = {"", "1,2,3", "1,234.5", "nan", "0x10", "1e999", "3 km", "-"};
    double value;
    for (int i = 0; i < TK_COUNT(not_numbers); i++)
        assert_false(tk_table_number(not_numbers[i], &value));
}

static void written_text_is_no_formula_and_reads_back(void **state)
{
    (void)state;
    static const char alphabet[] = "=+-@'\" ,;|\t\r\nab";
    tk_random random = {1};
    for (int round = 0; round < 2000; round++) {
        char cell[8] = "", file[100];
        for (int i = tk_random_below(&random, sizeof cell) - 1; i >= 0; i--)
            cell[i] = alphabet[tk_random_below(&random, sizeof alphabet - 1)];
        tk_table_writer writer = {fmemopen(file, sizeof file, "w")};
        fputs("name,lat\n", writer.stream);
        tk_table_put_text(&writer, cell);
        tk_table_put_number(&writer, "%d", -round);
        tk_table_end_row(&writer);
        fclose(writer.stream);
        const char *written = file + strlen("name,lat\n");
        assert_null(strchr("=+-@\t\r", written[*written == '"']));
        tk_table table;
        tk_error error;
        TK_CHECK(parse(file, &table, &error) && table.row_count == 1, "%s", file);
        assert_string_equal(table.rows[0].cells[0], cell);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_rows),
        cmocka_unit_test(messages_name_the_line_and_cause),
        cmocka_unit_test(written_text_is_no_formula_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
