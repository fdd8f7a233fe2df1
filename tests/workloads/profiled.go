// Writes the profiles cpu and heap into the current directory.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var kept [][]byte

func inlined(size int) []byte {
	return make([]byte, size)
}

//go:noinline
func allocate() {
	for i := range kept {
		kept[i] = inlined(4096)
	}
}

func spent() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func spin(context.Context) {
	for end := spent() + 200*time.Millisecond; spent() < end; {
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 1
	kept = make([][]byte, 100)
	allocate()
	runtime.GC()
	pprof.Lookup("heap").WriteTo(create("heap"), 0)
	runtime.MemProfileRate = 0

	labels := pprof.Labels("user", "a", "route", "/b", "thread", "worker")
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), labels, spin)
	pprof.StopCPUProfile()
}
