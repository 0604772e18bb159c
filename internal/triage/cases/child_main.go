package cases

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
)

// RunChild is the other end of a Child: it does the one job that its standard input brings, within the memory
// limit. Only the server stops it, so that a signal sent to both does not look like a failed case.
func RunChild[Settings any](setUp func(_ Settings, warn func(string)) (Analyzer, error)) error {
	orders, replies := gob.NewDecoder(os.Stdin), &replies{encoder: gob.NewEncoder(os.Stdout)}
	// Whatever a library prints must not get among the replies.
	os.Stdout = os.Stderr
	var given order[Settings]
	if err := orders.Decode(&given); err != nil {
		return fmt.Errorf("only a server may run this command: %w", err)
	}
	takeProgramName()
	limit := int64(given.MemoryMiB) << 20
	if err := limitMemory(limit); err != nil {
		return fmt.Errorf("limit the memory: %w", err)
	}
	// The collector works harder well before the hard limit, so garbage alone never reaches it.
	debug.SetMemoryLimit(limit / 4 * 3)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go obey(orders, stop, given.Scratch)

	final := message{Final: true}
	analyze, err := setUp(given.Settings, func(warning string) { replies.send(message{Warning: warning}) })
	if err == nil {
		final.Outcome, err = analyze(ctx, given.Job, func(news Progress) { replies.send(message{Progress: news}) })
	}
	if err != nil {
		final.Error = err.Error()
	}
	replies.send(final)
	return nil
}

// obey stops the job when told to. If the server is gone it ends the process at once, since the
// next server may want the workspace.
func obey(orders *gob.Decoder, stop func(), scratch string) {
	for orders.Decode(new(bool)) == nil {
		stop()
	}
	_ = os.RemoveAll(scratch)
	self, _ := os.FindProcess(os.Getpid()) // which cannot fail
	killGroup(self)
}

// replies is safe for concurrent use.
type replies struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func (r *replies) send(m message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(m) // if the server is gone, obey ends the process
}
