package eval

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/llm"
)

// journal keeps each reply of a model from the moment it arrives. Worlds are deterministic, so
// an episode that was cut short is played back up to that point free of charge.
//
// It is a cache: an entry that cannot be read, or whose conversation differs, is asked for again.
type journal struct {
	path    string
	earlier map[journalKey]*llm.Reply

	mu   sync.Mutex
	file *os.File
}

type journalKey struct {
	Job
	// Conversation is the SHA-256 of what the model was sent.
	Conversation string `json:"conversation"`
}

type journalEntry struct {
	journalKey
	Reply *llm.Reply `json:"reply"`
}

// openJournal loads the replies of the jobs that are not done.
func openJournal(path string, done map[Job]bool) (*journal, error) {
	j := &journal{path: path, earlier: map[journalKey]*llm.Reply{}}
	err := eachLine(path, func(_ int, line []byte, _ bool) error {
		var entry journalEntry
		if json.Unmarshal(line, &entry) == nil && entry.Reply != nil && !done[entry.Job] {
			j.earlier[entry.journalKey] = entry.Reply
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return j, err
}

func (j *journal) add(entry journalEntry) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode); err != nil {
			return err
		}
		// A killed run may have left half a line.
		if _, err := j.file.WriteString("\n"); err != nil {
			return err
		}
	}
	return writeLine(j.file, entry)
}

// close removes the journal unless a later run has use for it.
func (j *journal) close(needed bool) (err error) {
	if j.file != nil {
		err = j.file.Close()
	}
	if !needed {
		_ = os.Remove(j.path) // there may be none
	}
	return err
}

// journalled is the model of one episode. It keeps the replies, and uses the journal if there is one.
type journalled struct {
	llm.Model
	job     Job
	journal *journal
	replies []*llm.Reply
	sent    *llm.Conversation
}

func (m *journalled) Complete(ctx context.Context, conversation *llm.Conversation) (*llm.Reply, error) {
	m.sent = conversation
	reply, err := m.recall(ctx, conversation)
	if err == nil {
		m.replies = append(m.replies, reply)
	}
	return reply, err
}

func (m *journalled) recall(ctx context.Context, conversation *llm.Conversation) (*llm.Reply, error) {
	if m.journal == nil {
		return m.Model.Complete(ctx, conversation)
	}
	sum := sha256.New()
	if err := writeLine(sum, conversation); err != nil {
		return nil, err
	}
	key := journalKey{m.job, hex.EncodeToString(sum.Sum(nil))}
	if reply := m.journal.earlier[key]; reply != nil {
		return reply, nil
	}
	reply, err := m.Model.Complete(ctx, conversation)
	if err != nil {
		return nil, err
	}
	return reply, m.journal.add(journalEntry{key, reply})
}
