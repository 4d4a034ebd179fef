// main.main > main.(*shape).measure > main.step, which is inlined.
package main

import "os"
import "runtime"

type shape struct{ side uint64 }

func step(total, side uint64) uint64 {
	return (total ^ 0x55) * side % 1000003
}

//go:noinline
func (s *shape) measure(rounds int) uint64 {
	total := uint64(1)
	for round := 0; round < rounds; round++ {
		total = step(total, s.side)
	}
	return total
}

func main() {
	if len(os.Args) > 1 {
		for round := 0; round < 3000000; round++ {
			runtime.Gosched()
		}
		return
	}
	println((&shape{uint64(len(os.Args) + 6)}).measure(100000000))
}
