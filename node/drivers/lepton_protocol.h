/* Numbers from FLIR's Lepton Engineering Datasheet (rev. 203) and Software IDD (rev. 303). */
#pragma once

/* The control port. Registers and words are big-endian; wider values put the low word first. */
enum {
    TK_CCI_ADDRESS = 0x2a,
    TK_CCI_STATUS = 0x0002,
    TK_CCI_COMMAND = 0x0004,
    TK_CCI_LENGTH = 0x0006,
    TK_CCI_DATA = 0x0008,
    TK_CCI_MOST_WORDS = 16,
    TK_CCI_BUSY = 1 << 0,
    TK_CCI_BOOT_MODE = 1 << 1,
    TK_CCI_BOOTED = 1 << 2,
    TK_CCI_QUIET_US = 950000, /* earlier traffic after power-up can lock the port */
};

enum {
    TK_CCI_SET_AGC = 0x0101,
    TK_CCI_SET_TELEMETRY = 0x0219,
    TK_CCI_SET_TELEMETRY_PLACE = 0x021d, /* 0 header, 1 footer */
    TK_CCI_GET_FFC_MODE = 0x023c, /* 16 words, of which the first two are the mode: 0 manual, 1 automatic */
    TK_CCI_SET_FFC_MODE = 0x023d,
    TK_CCI_RUN_FFC = 0x0242,
    TK_CCI_GET_FFC_STATUS = 0x0244, /* 0 ready */
    TK_CCI_GET_PART_NUMBER = 0x481c,
};

/* The video port. */
enum {
    TK_VOSPI_PACKET_BYTES = 164,
    TK_VOSPI_PACKET_WORDS = 80,
    TK_VOSPI_HEADER_BYTES = 4,
    TK_VOSPI_IMAGE_PACKETS = 60, /* in a 2.x frame or a 3.x segment, without telemetry */
    TK_VOSPI_SEGMENTS = 4,
    TK_VOSPI_SEGMENT_PACKET = 20, /* the one that carries a 3.x segment's number */
    TK_VOSPI_RESYNC_US = 185000,
};

/* Words of telemetry row A, and bits of its status. */
enum {
    TK_TELEMETRY_STATUS = 3,
    TK_TELEMETRY_COUNTER = 20,
    TK_TELEMETRY_SENSOR_TEMPERATURE = 24,
    TK_TELEMETRY_FFC_SHIFT = 4,
    TK_TELEMETRY_AGC = 1 << 12,
    TK_TELEMETRY_SHUTTER_LOCKED = 1 << 15,
};

typedef enum { TK_FFC_NEVER, TK_FFC_IMMINENT, TK_FFC_RUNNING, TK_FFC_DONE } tk_ffc_state;
