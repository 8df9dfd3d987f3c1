/* Flash ends where storage.h begins. */
MEMORY
{
    CODE (rx) : ORIGIN = 0, LENGTH = 640K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
REGION_ALIAS("VECTORS", CODE);
INCLUDE cortex-m/sections.ld
