#include "node/drivers/serial.h"

enum { MOST_LATE_BYTES = 1024 };

void tk_serial_send(const tk_board *board, tk_serial port, const tk_line *line)
{
    board->serial_write(board->context, port, line->text, line->length);
    board->serial_write(board->context, port, "\r\n", 2);
}

bool tk_serial_receive(const tk_board *board, tk_serial port, tk_line_reader *reader, uint64_t deadline_us)
{
    for (int late_bytes = 0; late_bytes < MOST_LATE_BYTES;) {
        bool late = tk_board_now(board) >= deadline_us;
        int byte = board->serial_read(board->context, port);
        if (byte >= 0 && tk_line_read(reader, byte))
            return true;
        if (byte >= 0)
            late_bytes += late;
        else if (late)
            break;
        else
            board->sleep_until(board->context, deadline_us);
    }
    return false;
}
