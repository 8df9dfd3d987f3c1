/* The top 384 KiB of flash. No image reaches it, so it outlasts flashing. Offsets count from its start. */
#pragma once

#define TK_NRF52840_STORAGE_START 0xa0000u
#define TK_NRF52840_STORAGE_BYTES 0x60000u
#define TK_NRF52840_PAGE_BYTES 0x1000u
#define TK_NRF52840_SLOT_MODEL_KIB 224 /* the largest model that updates can carry */

/* Five pages hold four pictures. */
#define TK_NRF52840_AREAS                                                                   \
    {                                                                                       \
        [TK_AREA_STATE] = {0x00000, 0x1000, 16}, [TK_AREA_SCENERY] = {0x10000, 0x5000, 2},  \
        [TK_AREA_LATEST] = {0x1a000, 0x5000, 7}, [TK_AREA_ALERTING] = {0x3d000, 0x5000, 7}, \
    }
