package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/postmortem/postmortem/internal/eval"
)

const progressLineEvery = 30 * time.Second

// progress draws a bar on a terminal, and writes a line now and then into a log.
type progress struct {
	w io.Writer

	mu          sync.Mutex
	bar         *progressbar.ProgressBar
	done, total int
	lastLine    time.Time
}

func (p *progress) start(done, total int) {
	p.done, p.total, p.lastLine = done, total, time.Now()
	if done > 0 {
		p.note(fmt.Sprintf("resuming: %d of %d episodes are done", done, total))
	}
	if isTerminal(p.w) && done < total {
		p.bar = progressbar.NewOptions(total-done,
			progressbar.OptionSetWriter(p.w), progressbar.OptionSetDescription("episodes"), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish(),
		)
	}
}

func (p *progress) note(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	_, _ = fmt.Fprintln(p.w, line)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) advance(episode *eval.Episode) {
	if episode.Err != nil {
		p.note(fmt.Sprintf("error in %s: %s", episode.Job, eval.Explain(episode.Err)))
	} else if episode.Forfeit != nil {
		p.note(fmt.Sprintf("%s scores 0 after %d steps: %v", episode.Job, len(episode.Steps), episode.Forfeit))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; p.bar != nil {
		_ = p.bar.Add(1)
	} else if time.Since(p.lastLine) > progressLineEvery {
		p.lastLine = time.Now()
		_, _ = fmt.Fprintf(p.w, "%d of %d episodes are done\n", p.done, p.total)
	}
}

// hide takes the bar off the screen until it next advances.
func (p *progress) hide() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// phaseBar shows on a terminal what a triage is doing. The empty phase takes it off the screen.
func phaseBar(w io.Writer) func(doing string, done, total int64) {
	var (
		bar     *progressbar.ProgressBar
		current string
	)
	return func(doing string, done, total int64) {
		if doing != current && bar != nil {
			_ = bar.Finish()
			bar = nil
		}
		if current = doing; doing == "" || !isTerminal(w) {
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions64(cmp.Or(total, -1),
				progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(doing), progressbar.OptionShowBytes(total > 0),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish(),
			)
		}
		_ = bar.Set64(done)
	}
}
