/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STALLSNOOP_DEVICE_H
#define STALLSNOOP_DEVICE_H

#include "recording.h"

int ss_device_init(void);
void ss_device_exit(void);

/* NULL if @file is not the device. The recording lasts as long as the file is held. */
struct ss_recording *ss_device_recording(struct file *file);

#endif
