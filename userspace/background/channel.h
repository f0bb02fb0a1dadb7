/* SPDX-License-Identifier: GPL-2.0 */
/* The background recorder's socket, which only root can reach. A word goes in; JSON comes out. */
#ifndef STALLCTL_BACKGROUND_CHANNEL_H
#define STALLCTL_BACKGROUND_CHANNEL_H

#include <json-c/json.h>

#include "util/error.h"

#define REQUEST_STATUS "status"
#define REQUEST_FLUSH "flush"
#define REQUEST_STOP "stop"

/* Fails if another recorder listens. Returns a descriptor, or -1. */
int channel_listen(struct error *error);
void channel_close(int listener);

/* Lets another recorder start. */
void channel_unlock(void);

/* Returns a connection to answer, or -1 if none is waiting. */
int channel_accept(int listener, char *request, size_t size);

/* Before the reply, any number of times. The asker shows it. */
void channel_tell_progress(int connection, const char *text);

/* Frees @reply, and closes the connection. */
void channel_reply(int connection, json_object *reply);

/* Sets @reply to NULL if no recorder runs. A reply with an "error" is a failure. */
int channel_ask(const char *request, json_object **reply, struct error *error);

/* Tells systemd, if it has asked to be told. */
void channel_notify_ready(void);

#endif
