// SPDX-License-Identifier: GPL-2.0

//go:build cgo

package main

// #include <unistd.h>
// __attribute__((noinline)) int nap_in_c(void) { return usleep(150000) + 1; }
import "C"

//go:noinline
func callC() {
	announce("callC")
	C.nap_in_c()
}
