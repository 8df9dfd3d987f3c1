/* A FLIR Lepton 2.5 or 3.5 that is as unforgiving as its datasheet. */
#pragma once

#include "node/drivers/lepton_protocol.h"
#include "sim/devices/bench.h"

#include <stddef.h>

typedef enum {
    TK_CAMERA_HEALTHY,
    TK_CAMERA_SILENT, /* no answer on I2C */
    TK_CAMERA_ZEROS,  /* on SPI, while I2C works */
    TK_CAMERA_FROZEN, /* one picture under a running frame counter */
    TK_CAMERA_BLANK,
    TK_CAMERA_NOISY,       /* damaged packets */
    TK_CAMERA_OUT_OF_STEP, /* on every other power-up, beyond any resynchronisation */
    TK_CAMERA_CORRECTING,  /* a correction begins as the video does, and the shutter shows */
    TK_CAMERA_FROSTY,      /* its shutter is locked */
    TK_CAMERA_FAULT_COUNT
} tk_camera_fault;

enum { TK_SHUTTER_CENTIKELVIN = 27315 };

typedef struct {
    int width;         /* 80 or 160 */
    uint32_t boot_us;  /* from power to an answer on I2C */
    uint32_t ready_us; /* and to its first picture, if it makes no correction */
    void *context;
    void (*render)(void *context, uint64_t now_us, int width, int height, uint16_t *centikelvin);
    bool corrects_at_start;  /* whatever it is asked; otherwise only if left to itself for three seconds */
    int pattern_centikelvin; /* how far columns and pixels stray, each way, until a correction */
    const char *part_number; /* NULL: a 2.5 or a 3.5 */
} tk_lepton_setup;

typedef struct {
    tk_bench *bench;
    tk_lepton_setup setup;
    tk_camera_fault fault;
    int power_ups, corrections;

    struct { /* all that is lost with the power */
        bool on, locked;
        uint64_t on_us, busy_until_us, correction_start_us, correction_end_us;
        uint16_t pointer, length, data[TK_CCI_MOST_WORDS];
        int8_t result;
        bool agc, telemetry, footer, manual;

        bool selected, in_step, has_picture;
        uint64_t idle_since_us, packet_us;
        int64_t unit, image; /* the frame or segment being sent, and the picture in `stream` */
        int packet_number;   /* the next one; 0 between units */
        size_t packet_at;
    } live;
    uint8_t packet[TK_VOSPI_PACKET_BYTES];
    uint16_t pixels[160 * 120];
    uint8_t stream[TK_VOSPI_SEGMENTS * (TK_VOSPI_IMAGE_PACKETS + 1)][TK_VOSPI_PACKET_BYTES];
} tk_lepton_model;

void tk_lepton_model_power(tk_lepton_model *lepton, uint64_t now_us, bool on);
bool tk_lepton_model_i2c_write(tk_lepton_model *lepton, uint64_t now_us, const uint8_t *bytes, size_t size);
bool tk_lepton_model_i2c_read(tk_lepton_model *lepton, uint64_t now_us, uint8_t *bytes, size_t size);

void tk_lepton_model_select(tk_lepton_model *lepton, uint64_t now_us, bool selected);
void tk_lepton_model_read(tk_lepton_model *lepton, uint64_t now_us, uint8_t *bytes, size_t size);

/* Between the two ports: */
void tk_lepton_model_correct(tk_lepton_model *lepton, uint64_t start_us);
/* Begins the corrections that the camera makes by itself, if they are due. */
void tk_lepton_model_work(tk_lepton_model *lepton, uint64_t now_us);
