/* The code lies between the areas of storage.h. RAM starts with the 128 KiB of DTCM. */
MEMORY
{
    VECTORS (r) : ORIGIN = 0x08000000, LENGTH = 32K
    CODE (rx) : ORIGIN = 0x08020000, LENGTH = 896K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}
INCLUDE cortex-m/sections.ld
