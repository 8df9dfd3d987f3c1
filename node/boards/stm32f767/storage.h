/* Sectors 8 to 11, the upper half of flash as one bank, and the small sectors 2 and 3. No image reaches them,
 * so they outlast flashing. Offsets count from the start of flash. */
#pragma once

#define TK_STM32F767_FLASH_START 0x08000000u
#define TK_STM32F767_FLASH_BYTES 0x200000u
#define TK_STM32F767_SLOT_MODEL_KIB 292 /* the largest model that updates can carry */

#define TK_STM32F767_AREAS                                                                    \
    {                                                                                         \
        [TK_AREA_SCENERY] = {0x010000, 0x8000, 2}, [TK_AREA_LATEST] = {0x100000, 0x40000, 2}, \
        [TK_AREA_ALERTING] = {0x180000, 0x40000, 2},                                          \
    }
