/* RAM starts with the 128 KiB of DTCM. */
MEMORY
{
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}
INCLUDE cortex-m/sections.ld
