// SPDX-License-Identifier: GPL-2.0

// Preempted keeps goroutines busy until the runtime has interrupted them with SIGURG twenty times,
// and prints the count as JSON. With GOGC=off it never stops the world.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

func spin() {
	for {
	}
}

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGURG)
	for i := 0; i < runtime.NumCPU(); i++ {
		go spin()
	}

	preemptions := 0
	for ; preemptions < 20; preemptions++ {
		<-signals
	}
	fmt.Printf("{\"pid\": %d, \"preemptions\": %d}\n", os.Getpid(), preemptions)
}
