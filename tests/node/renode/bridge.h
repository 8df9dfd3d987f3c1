#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the bridge's network server expects. */
#define TK_BRIDGE_KEYS "KEYS 0102030405060708 0000000000000001 AB0000000000000000000000000000CD"

#pragma GCC visibility push(default)
void tk_bridge_open(int camera_width);
void tk_bridge_show(const char *name);
void tk_bridge_close(void);

void tk_bridge_camera_power(uint64_t now_us, bool on);
void tk_bridge_camera_select(uint64_t now_us, bool selected);
uint8_t tk_bridge_camera_video(uint64_t now_us);
void tk_bridge_camera_write(uint64_t now_us, const uint8_t *bytes, int size);
uint8_t tk_bridge_camera_read(uint64_t now_us);

void tk_bridge_modem_reset(uint64_t now_us, bool held);
void tk_bridge_modem_select(uint64_t now_us, bool selected);
uint8_t tk_bridge_modem_exchange(uint8_t byte);
int tk_bridge_modem_pins(uint64_t now_us); /* bit 0 BUSY, bit 1 EVENT */
void tk_bridge_modem_hear(uint64_t now_us, uint8_t byte);
int tk_bridge_modem_speak(uint64_t now_us); /* -1 if it is silent */
#pragma GCC visibility pop
