package worker

import "cmp"

// Limits bound a worker. One that passes a limit is ended, and its Death says which.
type Limits struct {
	// Memory is in bytes, 1 GiB by default. Too little ends honest work on large charts.
	Memory int64
	// Stack is the bytes of one goroutine's stack, 32 MiB by default. More only delays the end of an endless recursion.
	Stack int
	// Message is the bytes of one message from the worker, 256 MiB by default. The parent holds that much.
	Message int64
}

func (l Limits) withDefaults() Limits {
	l.Memory = cmp.Or(l.Memory, 1<<30)
	l.Stack = cmp.Or(l.Stack, 32<<20)
	l.Message = cmp.Or(l.Message, 256<<20)
	return l
}
