/* The mappings that hold code. The driver reads their files, and stores them in the trace. */
#pragma once

#include "decoder/record/valgrind/sites.h"

struct module {
    struct module *next;
    uint32_t id;
    Addr code; /* it is gone when this address is unmapped */
    struct module_reply facts;
    struct site *sites; /* those that have been stored */
    VgHashTable *names; /* of struct function_name, as far as they have been asked for */
};

struct function_name {
    struct function_name *next; /* these two are the hash table's */
    Addr address;
    bool is_stub;
    char text[]; /* empty if no function is known to start at the address */
};

/* Follows the program's mappings from here on. The main module is the one that holds `entry`. */
void modules_open(Addr entry);

/* The module of the code at `pc`, which is stored first if it is new. NULL if the channel closed.
 */
struct module *module_at(Addr pc);

/* Has the site's bytes stored again if they should run after their module has gone. */
void module_add_site(struct module *module, struct site *site);

bool module_holds(const struct module *module, Addr pc);
bool module_has_entry(const struct module *module, Addr pc);

/* Valid while the module is. NULL if the channel closed. */
const struct function_name *module_name_at(struct module *module, Addr address);
