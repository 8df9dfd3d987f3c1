/* The header as a debug probe writes it. The build sets BUILD, and `tusker node seal` fills in the CRC. */
#include "node/boot/slots.h"

/* From sections.ld. */
extern char tk_code_start[], tk_firmware_bytes[];

__attribute__((section(".header"), used)) static const tk_firmware_header header = {
    .magic = TK_FIRMWARE_MAGIC,
    .rejected = TK_UNMARKED,
    .bytes = (uint32_t)tk_firmware_bytes,
    .address = (uint32_t)tk_code_start,
    .build = BUILD,
    .version = TUSKER_VERSION};
