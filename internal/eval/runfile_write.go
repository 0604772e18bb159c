package eval

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"
)

const fileMode = 0o644

// LockRunFile keeps two processes from writing one run, and paying for it twice.
func LockRunFile(path string) (unlock func(), err error) {
	lock := flock.New(path + ".lock")
	held, err := lock.TryLock()
	if err == nil && !held {
		err = fmt.Errorf("another eval is writing %s; wait for it to end, or choose another --out", path)
	}
	return func() {
		_ = os.Remove(lock.Path())
		_ = lock.Close()
	}, err
}

// RunFile is a run file that is being written.
type RunFile struct {
	// Earlier holds the episodes that were scored before this process took the file over.
	Earlier []Outcome

	// failed holds the jobs that had an error then.
	failed   map[Job]bool
	file     *os.File
	journal  *journal
	unscored int
}

// openRunFile starts a run file. Given the run that is already at that path, it keeps that run's
// scored episodes and drops the others, which are then played again.
func openRunFile(path string, settings *Settings, resumed *Run) (f *RunFile, err error) {
	f = &RunFile{failed: map[Job]bool{}}
	journalPath, done := path+".partial", map[Job]bool{}
	// The new file takes the old one's place only once it holds everything worth keeping.
	draft := path
	if resumed != nil {
		draft += ".new"
	} else {
		_ = os.Remove(journalPath) // another run's, if there is one
	}
	if f.file, err = os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode); err != nil {
		return nil, err
	}
	err = writeLine(f.file, headerOf(settings))
	if err == nil && resumed != nil {
		err = resumed.scan(func(outcome Outcome, line []byte) (err error) {
			if outcome.Score != nil {
				f.Earlier, done[outcome.Job] = append(f.Earlier, outcome), true
				_, err = fmt.Fprintf(f.file, "%s\n", line)
			} else {
				f.failed[outcome.Job] = true
			}
			return err
		})
		if err = cmp.Or(err, f.file.Sync()); err == nil {
			err = os.Rename(draft, path)
		}
	}
	if err == nil {
		f.journal, err = openJournal(journalPath, done)
	}
	if err != nil {
		return nil, errors.Join(err, f.file.Close())
	}
	f.unscored = settings.Size() - len(f.Earlier)
	return f, nil
}

func (f *RunFile) append(episode *Episode) error {
	err := writeLine(f.file, episode.record())
	if err == nil && episode.Err == nil {
		f.unscored--
	}
	return err
}

// Close keeps the journal of a model's replies only if there is something left to resume.
func (f *RunFile) Close() error {
	err := f.file.Close()
	return errors.Join(err, f.journal.close(err != nil || f.unscored > 0))
}
