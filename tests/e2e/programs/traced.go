// Goroutines whose stacks grow, and so move, beneath a traced function.
package main

import "sync"

//go:noinline
func descend(depth int, name string) int {
	var room [64]int
	room[depth%64] = len(name)
	if depth > 0 {
		room[0] += descend(depth-1, name)
	}
	return room[0]
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 10; i++ {
		group.Add(1)
		go func() {
			descend(99, "gopher")
			group.Done()
		}()
	}
	group.Wait()
}
