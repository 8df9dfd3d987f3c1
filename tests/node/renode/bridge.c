/* The simulator's device models as a shared library, for Bridges.cs. The folder in $TUSKER_BENCH holds the
 * pictures that the camera shows, and receives what goes on the air. */
#include "bridge.h"

#include "sim/devices/lepton.h"
#include "sim/devices/modem.h"

#include <stdio.h>
#include <stdlib.h>

static tk_bench bench;
static tk_air air;
static tk_lepton_model lepton;
static tk_modem_e_model modem_e = {&air};
static tk_wire from_rak3172 = {.open = true};
static tk_rak3172_model rak3172 = {&air, &from_rak3172};
static uint16_t picture[160 * 120];
static int i2c_leftover = -1;

static FILE *open_file(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("TUSKER_BENCH"), name);
    FILE *file = fopen(path, mode);
    if (!file)
        abort();
    return file;
}

static void render(void *context, uint64_t now_us, int width, int height, uint16_t *centikelvin)
{
    (void)context;
    for (int i = 0; i < width * height; i++)
        centikelvin[i] = picture[i] + now_us / 100000 % 97;
}

static void record(void *context, const tk_transmission *transmission)
{
    (void)context;
    FILE *file = open_file("air", "ab");
    fwrite(transmission, sizeof *transmission, 1, file);
    fclose(file);
}

void tk_bridge_open(int camera_width)
{
    air = (tk_air){&bench,
                   {{1, 2, 3, 4, 5, 6, 7, 8}, {[7] = 1}, {[0] = 0xab, [15] = 0xcd}, TK_REGION_IN865},
                   NULL,
                   record};
    lepton.bench = &bench;
    lepton.setup = (tk_lepton_setup){camera_width, TK_CCI_QUIET_US, 1200000, NULL, render};
    tk_bridge_modem_reset(0, true);
}

void tk_bridge_show(const char *name)
{
    FILE *file = open_file(name, "rb");
    if (!fread(picture, sizeof *picture, sizeof picture / sizeof *picture, file))
        abort();
    fclose(file);
}

void tk_bridge_close(void)
{
    FILE *file = open_file("violations", "w");
    fputs(bench.violations ? bench.first_violation : "none", file);
    fclose(file);
}

void tk_bridge_camera_power(uint64_t now_us, bool on)
{
    tk_lepton_model_power(&lepton, now_us, on);
}

void tk_bridge_camera_select(uint64_t now_us, bool selected)
{
    tk_lepton_model_select(&lepton, now_us, selected);
}

uint8_t tk_bridge_camera_video(uint64_t now_us)
{
    uint8_t byte;
    tk_lepton_model_read(&lepton, now_us, &byte, 1);
    return byte;
}

void tk_bridge_camera_write(uint64_t now_us, const uint8_t *bytes, int size)
{
    i2c_leftover = -1;
    tk_lepton_model_i2c_write(&lepton, now_us, bytes, (size_t)size);
}

uint8_t tk_bridge_camera_read(uint64_t now_us)
{
    uint8_t word[2] = {(uint8_t)i2c_leftover, 0};
    bool starts_word = i2c_leftover < 0;
    if (starts_word)
        tk_lepton_model_i2c_read(&lepton, now_us, word, 2);
    i2c_leftover = starts_word ? word[1] : -1;
    return word[0];
}

void tk_bridge_modem_reset(uint64_t now_us, bool held)
{
    tk_modem_e_model_reset(&modem_e, now_us, held);
    tk_rak3172_model_reset(&rak3172, now_us, held);
}

void tk_bridge_modem_select(uint64_t now_us, bool selected)
{
    tk_modem_e_model_select(&modem_e, now_us, selected);
}

uint8_t tk_bridge_modem_exchange(uint8_t byte)
{
    return tk_modem_e_model_exchange(&modem_e, byte);
}

int tk_bridge_modem_pins(uint64_t now_us)
{
    return tk_modem_e_model_busy(&modem_e, now_us) | tk_modem_e_model_event(&modem_e, now_us) << 1;
}

void tk_bridge_modem_hear(uint64_t now_us, uint8_t byte)
{
    tk_rak3172_model_receive(&rak3172, now_us, byte);
}

int tk_bridge_modem_speak(uint64_t now_us)
{
    tk_rak3172_model_work(&rak3172, now_us);
    return tk_wire_read(&from_rak3172, now_us);
}
