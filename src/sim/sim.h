/* One node in virtual time: the firmware's core and drivers on a simulated board. */
#pragma once

#include "base/pool.h"
#include "node/core/node.h"
#include "node/core/second_chip.h"
#include "scenes/scene.h"
#include "sim/devices/flash.h"
#include "sim/devices/lepton.h"
#include "sim/devices/modem.h"

#define TK_HOURS(count) ((uint64_t)(count)*3600000000u)

enum { TK_PIR_PULSE_US = 3000000, TK_IN_VIEW_US = 30000000 };

/* Something sets the PIR off, and then stays in view for a while. Only an elephant hides an elephant. */
typedef struct {
    uint64_t us;
    tk_subject subject;
    uint64_t seed;
    const char *path; /* of its picture, if it has one */
    uint64_t stay_us; /* 0: TK_IN_VIEW_US */
    bool still;       /* it stands where it is */
    bool unfamiliar;  /* of a species or build that training never renders */
} tk_trigger;

static inline uint64_t tk_trigger_end_us(const tk_trigger *trigger)
{
    return trigger->us + (trigger->stay_us ? trigger->stay_us : TK_IN_VIEW_US);
}

typedef enum {
    TK_SIM_FAULT_CAMERA,   /* `variety` is a tk_camera_fault */
    TK_SIM_FAULT_MODEM,    /* a tk_modem_fault */
    TK_SIM_FAULT_UART,     /* a tk_uart_fault */
    TK_SIM_FAULT_COVERAGE, /* a tk_coverage_fault */
    TK_SIM_FAULT_PIR,      /* a tk_pir_fault */
    TK_SIM_FAULT_POWER,    /* a tk_power_fault */
    TK_SIM_FAULT_FLASH,    /* worn out */
    TK_SIM_FAULT_VIEW,     /* a tk_view_fault */
    /* Beyond the node; sim/episode.h has their varieties. */
    TK_SIM_FAULT_GATEWAY,
    TK_SIM_FAULT_SERVER,
    TK_SIM_FAULT_STATION,
    TK_SIM_FAULT_CLOCK,
    TK_SIM_FAULT_SERVICE,
    TK_SIM_FAULT_COUNT
} tk_sim_fault;

typedef enum { TK_UART_NOISY, TK_UART_CUT } tk_uart_fault;
typedef enum { TK_COVERAGE_LOSSY, TK_COVERAGE_NONE, TK_COVERAGE_SESSION_FORGOTTEN } tk_coverage_fault;
typedef enum { TK_PIR_STUCK, TK_PIR_DEAD, TK_PIR_WINDY } tk_pir_fault;
/* The first two are over in a second. */
typedef enum { TK_POWER_CUT, TK_POWER_CUT_IN_WRITE, TK_POWER_OUT } tk_power_fault;
typedef enum { TK_VIEW_FIRE, TK_VIEW_LAMP, TK_VIEW_DEAD_PIXEL, TK_VIEW_COLD_SKY } tk_view_fault;

typedef struct {
    uint64_t start_us, end_us;
    tk_sim_fault fault;
    int variety;
    int target; /* on a site, the number of the node, gateway or channel */
} tk_episode;

static inline bool tk_episode_is(const tk_episode *episode, tk_sim_fault fault, int variety)
{
    return episode && episode->fault == fault && episode->variety == variety;
}

typedef struct {
    bool two_chip, rak3172;
    int camera_width;
    uint32_t camera_ready_us;
    uint32_t camera_boot_us; /* until it answers on I2C; 0: as soon as it may be asked */
    bool camera_corrects_at_start;
    int camera_pattern_centikelvin; /* as in tk_lepton_setup */
    tk_region region;
    int spreading;
    tk_currents currents;
    tk_chemistry chemistry;
    double battery_millicoulombs, battery_share; /* when full, and how full it starts */
    tk_node_model model;
    uint64_t inference_cycles;

    void *scene_context;
    /* `trigger` is NULL when nothing is in view. */
    void (*render)(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *centikelvin);
    const int *elephants_rendered; /* in the latest frame; may be NULL */
    const tk_trigger *triggers;    /* in order of time */
    const tk_episode *episodes;
    int trigger_count, episode_count;
    uint64_t seed, dev_eui;
    tk_air_carrier carry; /* may be NULL */
    void *carry_context;
} tk_sim_setup;

/* Of the chip that runs the model. */
static inline uint32_t tk_sim_megahertz(bool two_chip)
{
    return two_chip ? 216 : 64;
}

/* The most that the shipped model may take there. */
static inline uint64_t tk_sim_budget_cycles(bool two_chip)
{
    return two_chip ? 10800000 : 16000000;
}

/* One chip, a Lepton 2.5 that is ready in 1.2 s, an LR1110 in IN865, six full cells. No model or scenes. */
tk_sim_setup tk_sim_default_setup(void);

typedef struct {
    uint64_t us;
    const tk_trigger *trigger; /* in view, or NULL */
    tk_look_report report;
    int elephants; /* in its last frame; 0 if that is not known */
} tk_sim_look;

typedef struct tk_sim tk_sim;

typedef struct {
    tk_sim *sim;
    tk_board board;
    tk_flash_model flash;
    struct tk_sim_slots *slots; /* may be NULL; see sim/slots.h */
    uint64_t start_us;
    uint32_t megahertz, camera_spi_khz;
    tk_wire *in[TK_SERIAL_COUNT], *out[TK_SERIAL_COUNT];
} tk_sim_chip;

struct tk_sim {
    tk_pool *pool;
    tk_sim_setup setup;
    uint64_t now_us;

    /* What has happened: */
    tk_transmission *transmissions;
    tk_sim_look *looks;
    int transmission_count, look_count, resets;
    bool battery_dead, has_alert_trace; /* the meter's trace shows the first alert */
    tk_bench bench;
    tk_meter meter;

    tk_air air;
    tk_lepton_model lepton;
    tk_modem_e_model modem_e;
    tk_rak3172_model rak3172;
    tk_wire console_in, console_out, link_down, link_up, modem_up;
    tk_sim_chip first, second;

    bool pins[TK_PIN_COUNT], pulses[TK_PIN_COUNT], woken, modem_event;
    tk_pins cut_wires;
    bool running, second_running, link_cut;
    const tk_episode *active[TK_SIM_FAULT_COUNT]; /* NULL where all is well */
    const tk_trigger *foremost;                   /* in view until its end */
    int next_trigger, restless_steps;
    uint64_t until_us, fed_us, pir_until_us, next_gust_us, next_episode_us;
    jmp_buf reset;

    tk_node_model timed_model;
    tk_node node;
    tk_second_chip second_program; /* on one chip, only its vision part is used */
};

/* A new node with blank flash, not yet started. It lives in the pool. */
tk_sim *tk_sim_make(tk_pool *pool, const tk_sim_setup *setup);
/* The same, started and given its keys and region through the console. */
tk_sim *tk_sim_install(tk_pool *pool, const tk_sim_setup *setup);

void tk_sim_run(tk_sim *sim, uint64_t until_us);

/* Types a line, runs until the reply ends, and gives all that the console has printed since the last call. */
const char *tk_sim_type(tk_sim *sim, const char *line);
/* `lines` ends with NULL, and may be NULL. Fails at the first that the node refuses. A node that is then
 * set to fair use is held to it. */
bool tk_sim_type_all(tk_sim *sim, const char *const *lines, tk_error *error);
/* Fails if the firmware has done what a real part or network would not allow. */
bool tk_sim_check_rules(const tk_sim *sim, tk_error *error);
void tk_sim_press_button(tk_sim *sim);
void tk_sim_cut_power(tk_sim *sim);
