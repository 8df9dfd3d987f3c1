#include "base/file.h"
#include "base/numbers.h"
#include "data/readers.h"

#include <libxml/parser.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <yaml.h>

enum { MOST_BYTES = 16 << 20, MOST_CLASSES = 65536, FOLDERS_ABOVE = 2 };

typedef struct {
    const char **names; /* NULL where a number has none */
    int count;
} yolo_classes;

static void name_class(tk_pool *pool, yolo_classes *classes, long number, const char *name)
{
    while (number < MOST_CLASSES && classes->count <= number)
        *TK_APPEND(pool, classes->names, classes->count) = NULL;
    if (number >= 0 && number < classes->count && *name)
        classes->names[number] = tk_pool_printf(pool, "%s", name);
}

static const char *scalar(yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* `names` is a list, or a map from numbers. */
static void take_yaml_names(tk_pool *pool, yaml_document_t *document, yolo_classes *classes)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *names = NULL;
    if (root && root->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
             pair < root->data.mapping.pairs.top; pair++)
            if (strcmp(scalar(document, pair->key), "names") == 0)
                names = yaml_document_get_node(document, pair->value);
    if (names && names->type == YAML_SEQUENCE_NODE)
        for (const yaml_node_item_t *item = names->data.sequence.items.start;
             item < names->data.sequence.items.top; item++)
            name_class(pool, classes, item - names->data.sequence.items.start, scalar(document, *item));
    if (names && names->type == YAML_MAPPING_NODE)
        for (const yaml_node_pair_t *pair = names->data.mapping.pairs.start;
             pair < names->data.mapping.pairs.top; pair++)
            name_class(pool, classes, strtol(scalar(document, pair->key), NULL, 10),
                       scalar(document, pair->value));
}

static bool read_class_names(tk_pool *pool, const char *path, yolo_classes *classes, tk_error *error)
{
    char *text = tk_file_read_text(pool, path, MOST_BYTES, error), *rest;
    if (!text)
        return false;
    if (!strcasestr(strrchr(path, '.'), "ml")) {
        for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
            name_class(pool, classes, classes->count, line);
        return true;
    }
    yaml_parser_t parser;
    yaml_document_t document;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    bool read = yaml_parser_load(&parser, &document) ||
                tk_fail(error, "%s, line %zu: %s", path, parser.problem_mark.line + 1, parser.problem);
    if (read) {
        take_yaml_names(pool, &document, classes);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return read;
}

/* The folder may be one split of an export, such as train or images/val, whose names lie above it. */
static bool find_class_names(tk_pool *pool, const char *folder, yolo_classes *classes, tk_error *error)
{
    static const char *const pattern = "@(*.yaml|*.yml|classes.txt|*.names)";
    const char *path = tk_folder_find(pool, tk_pool_printf(pool, "%s/labels", folder), pattern);
    for (int up = 0; up <= FOLDERS_ABOVE && !path; up++, folder = tk_pool_printf(pool, "%s/..", folder))
        path = tk_folder_find(pool, folder, up ? "@(data*.yaml|data*.yml|classes.txt|obj.names)" : pattern);
    return !path || read_class_names(pool, path, classes, error);
}

/* A class, then a centre and a size (and perhaps a score), or the corners of an outline; all are shares. */
static bool add_yolo_line(tk_listing *listing, tk_sample *sample, const yolo_classes *classes, char *line,
                          tk_error *error)
{
    double first[5] = {0}, edges[4] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    int count = 0;
    for (char *end;; line = end, count++) {
        double value = strtod(line, &end);
        if (end == line)
            break;
        if (count < TK_COUNT(first))
            first[count] = value;
        if (count > 0) {
            edges[!(count % 2)] = fmin(edges[!(count % 2)], value);
            edges[2 + !(count % 2)] = fmax(edges[2 + !(count % 2)], value);
        }
    }
    bool ended = !line[strspn(line, " \t\r")];
    if (ended && count == 0)
        return true;
    if (!ended || count < 5 || !(first[0] >= 0 && first[0] < MOST_CLASSES) || first[0] != floor(first[0]))
        return tk_fail(error, "expected a class number, then a box's centre, width and height");
    if (edges[2] > 1.5 || edges[3] > 1.5)
        return tk_fail(error, "YOLO's boxes are shares of the picture, from 0 to 1, and not pixels");
    for (int i = 0; count <= 6 && i < 4; i++)
        edges[i] = first[1 + i % 2] + (i < 2 ? -0.5 : 0.5) * first[3 + i % 2];
    int number = (int)first[0];
    if (classes->count > 0 && (number >= classes->count || !classes->names[number]))
        return tk_fail(error, "the list of class names has none for %d", number);
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    return tk_listing_add_box(listing, sample, classes->count ? classes->names[number] : digits, edges,
                              error);
}

static bool add_yolo(tk_listing *listing, tk_sample *sample, const yolo_classes *classes, const char *path,
                     char *text, tk_error *error)
{
    sample->boxes_are_shares = true;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; text; number++)
        if (!add_yolo_line(listing, sample, classes, strsep(&text, line_end), error))
            return tk_fail_within(error, "%s, line %d", path, number);
    return true;
}

static const xmlNode *child(const xmlNode *parent, const char *name)
{
    const xmlNode *node = parent ? parent->children : NULL;
    while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, name) != 0))
        node = node->next;
    return node;
}

static const char *child_text(const xmlNode *parent, const char *name)
{
    const xmlNode *node = child(parent, name);
    return node && node->children && node->children->content ? (const char *)node->children->content : "";
}

/* Pascal VOC counts pixels from 1, and includes the last. */
static bool add_voc_object(tk_listing *listing, tk_sample *sample, const xmlNode *object, tk_error *error)
{
    static const char *const names[] = {"xmin", "ymin", "xmax", "ymax"};
    double edges[4];
    for (int i = 0; i < 4; i++) {
        const char *text = child_text(child(object, "bndbox"), names[i]);
        char *end;
        edges[i] = strtod(text, &end) - (i < 2);
        if (end == text)
            return tk_fail(error, "an object has no %s", names[i]);
    }
    return tk_listing_add_box(listing, sample, child_text(object, "name"), edges, error);
}

static bool add_voc(tk_listing *listing, tk_sample *sample, const char *path, const char *text,
                    tk_error *error)
{
    xmlDoc *document = xmlReadMemory(text, (int)strlen(text), NULL, NULL,
                                     XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    const xmlNode *root = xmlDocGetRootElement(document);
    bool read = (root && strcmp((const char *)root->name, "annotation") == 0) ||
                tk_fail(error, "%s is damaged, or not a Pascal VOC annotation", path);
    for (const xmlNode *node = read ? root->children : NULL; read && node; node = node->next)
        if (node->type == XML_ELEMENT_NODE && strcmp((const char *)node->name, "object") == 0)
            read = add_voc_object(listing, sample, node, error) ||
                   tk_fail_within(error, "%s, line %d", path, node->line);
    xmlFreeDoc(document);
    return read;
}

/* A text file beside a picture may be anybody's note, so it counts only where classes are named. */
static const char *find_sidecar(tk_pool *pool, const char *picture, bool has_names)
{
    static const struct {
        const char *pictures, *annotations, *extension;
    } places[] = {{"/images/", "/labels/", "txt"},
                  {"/JPEGImages/", "/Annotations/", "xml"},
                  {"/images/", "/annotations/", "xml"},
                  {"/", "/", "xml"},
                  {"/", "/", "txt"}};
    const char *dot = strrchr(picture, '.');
    const char *stem = tk_pool_printf(pool, "/%.*s", (int)(dot - picture), picture);
    for (int i = 0; i < TK_COUNT(places) - !has_names; i++) {
        const char *last = NULL;
        for (const char *at = stem; (at = strstr(at, places[i].pictures)); at++)
            last = at;
        const char *path =
            last ? tk_pool_printf(pool, "%.*s%s%s.%s", (int)(last - stem), stem, places[i].annotations,
                                  last + strlen(places[i].pictures), places[i].extension)
                 : NULL;
        if (path && access(path + 1, F_OK) == 0)
            return path + 1;
    }
    return NULL;
}

static bool add_picture(tk_listing *listing, const yolo_classes *classes, const char *picture,
                        const char *sidecar, tk_error *error)
{
    tk_pool pool = {0};
    tk_sample *sample = tk_listing_add(listing, picture, NULL);
    bool read = !sidecar;
    char *text = sidecar ? tk_file_read_text(&pool, sidecar, MOST_BYTES, error) : NULL;
    if (text && strcmp(strrchr(sidecar, '.'), ".xml") == 0)
        read = add_voc(listing, sample, sidecar, text, error);
    else if (text)
        read = add_yolo(listing, sample, classes, sidecar, text, error);
    tk_listing_label_by_boxes(listing, sample);
    tk_pool_free(&pool);
    return read;
}

bool tk_sidecars_add(tk_listing *listing, const char *folder, const tk_paths *pictures, tk_error *error)
{
    tk_pool pool = {0};
    yolo_classes classes = {0};
    bool named = find_class_names(&pool, folder, &classes, error);
    const char **sidecars = TK_NEW(&pool, const char *, pictures->count);
    int found = 0;
    for (int i = 0; i < pictures->count; i++)
        found += (sidecars[i] = find_sidecar(&pool, pictures->paths[i], classes.count > 0)) != NULL;
    bool read = found == 0 || named;
    for (int i = 0; read && found > 0 && i < pictures->count; i++)
        read = add_picture(listing, &classes, pictures->paths[i], sidecars[i], error);
    if (read && found > 0 && found < pictures->count)
        fprintf(stderr, "warning: %d picture(s) in %s have no annotation file, and count as empty\n",
                pictures->count - found, folder);
    tk_pool_free(&pool);
    return read;
}
