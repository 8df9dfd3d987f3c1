#include "node/core/second_chip.h"

static const char *run(void *self, char *text, const tk_reply *reply)
{
    tk_second_chip *chip = self;
    if (tk_shell_find(tk_update_commands, text))
        return tk_shell_run(tk_update_commands, &chip->update, text, reply);
    return tk_vision_run(&chip->vision, text, reply);
}

static void open_terminal(tk_terminal *terminal, tk_second_chip *chip, tk_serial port)
{
    const tk_board *board = chip->vision.board;
    *terminal = (tk_terminal){board, port, run, chip};
    board->serial_open(board->context, port, true);
    tk_reply notices = tk_terminal_notices(terminal);
    tk_say(&notices, "\r\n" TK_SECOND_CHIP_GREETING); /* the empty line ends any noise from powering up */
}

void tk_second_chip_start(tk_second_chip *chip, const tk_board *board, const tk_node_model *model)
{
    tk_vision_init(&chip->vision, board, model);
    chip->update = (tk_update){board};
    open_terminal(&chip->link, chip, TK_SERIAL_LINK);
    open_terminal(&chip->console, chip, TK_SERIAL_CONSOLE);
}

bool tk_second_chip_serve(tk_second_chip *chip)
{
    tk_update_serve(&chip->update);
    bool worked = tk_terminal_serve(&chip->link);
    return tk_terminal_serve(&chip->console) || worked;
}
