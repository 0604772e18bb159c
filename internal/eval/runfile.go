package eval

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/dialect"
)

const (
	runFormat        = "postmortem-run"
	runFormatVersion = 1
	// maxLineBytes is above an episode that spends its whole budget on the largest replies.
	maxLineBytes = 256 << 20
	fileMode     = 0o644
)

type header struct {
	Format        string `json:"format"`
	FormatVersion int    `json:"format_version"`
	Settings
}

// Run is a run file's contents, without the trajectories.
type Run struct {
	Path string
	Settings
	Outcomes []Outcome
}

// ReadRun checks and reads a run file. A last line that a killed run left unfinished is passed over.
func ReadRun(path string) (*Run, error) {
	run := &Run{Path: path}
	return run, run.scan(func(outcome Outcome, _ []byte) error {
		run.Outcomes = append(run.Outcomes, outcome)
		return nil
	})
}

// scan fills in the settings, and then hands over each episode with its line.
func (run *Run) scan(each func(Outcome, []byte) error) error {
	var seen map[Job]bool
	err := eachLine(run.Path, func(number int, line []byte, ended bool) (err error) {
		if seen == nil {
			seen = map[Job]bool{}
			run.Settings, err = readHeader(line)
			return err
		}
		var outcome Outcome
		switch err := json.Unmarshal(line, &outcome); {
		case err != nil && !ended:
			return nil
		case err != nil:
			return fmt.Errorf("line %d is not an episode: %w", number, err)
		case !run.includes(outcome.Job) || seen[outcome.Job]:
			return fmt.Errorf("line %d repeats an episode, or has one that the run does not (%s)", number, outcome.Job)
		case (outcome.Score == nil) == (outcome.Error == ""):
			return fmt.Errorf("line %d must have either a score or an error", number)
		}
		seen[outcome.Job] = true
		return each(outcome, line)
	})
	if err == nil && seen == nil {
		err = errors.New("it is empty")
	}
	if _, aboutTheFile := errors.AsType[*os.PathError](err); err == nil || aboutTheFile {
		return err
	}
	return fmt.Errorf("%s: %w", run.Path, err)
}

func readHeader(line []byte) (Settings, error) {
	var h header
	err := json.Unmarshal(line, &h)
	switch {
	case h.Format != runFormat:
		return Settings{}, errors.New("it is not a run file, as `eval --out` writes them")
	case h.FormatVersion > runFormatVersion:
		return Settings{}, fmt.Errorf("format_version %d needs a newer postmortem; this one reads up to %d", h.FormatVersion, runFormatVersion)
	}
	err = cmp.Or(err, h.Validate())
	return h.Settings, err
}

// eachLine skips blank lines, and says whether each line had its line end.
func eachLine(path string, each func(number int, line []byte, ended bool) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, ended := bufio.NewScanner(dialect.TextReader(file)), false
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		ended = advance > len(line)
		return advance, line, err
	})
	for number := 1; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := each(number, line, ended); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// writeLine makes one write, so that a killed process leaves at most one line unfinished.
func writeLine(w io.Writer, value any) error {
	line, err := dialect.Marshal(value)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// RunFile is a run file that is being written.
type RunFile struct {
	// Earlier holds the episodes that were scored before this process took the file over.
	Earlier []Outcome

	file     *os.File
	journal  *journal
	unscored int
}

// OpenRunFile starts a run file. Given the run that is already at that path, it keeps that run's
// scored episodes and drops the others, which are then played again.
func OpenRunFile(path string, settings *Settings, resumed *Run) (f *RunFile, err error) {
	f = new(RunFile)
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
	err = writeLine(f.file, header{runFormat, runFormatVersion, *settings})
	if err == nil && resumed != nil {
		err = resumed.scan(func(outcome Outcome, line []byte) (err error) {
			if outcome.Score != nil {
				f.Earlier, done[outcome.Job] = append(f.Earlier, outcome), true
				_, err = fmt.Fprintf(f.file, "%s\n", line)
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
