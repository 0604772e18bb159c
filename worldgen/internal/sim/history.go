package sim

import (
	"cmp"
	"slices"
	"strings"
)

// history is what became of one account's history file.
type history struct {
	// Nothing written up to clearedAt survives, and nothing from stoppedAt on is kept.
	clearedAt, stoppedAt Time
}

// HistoryPath gives the account's history file.
func (a *Account) HistoryPath() string { return a.Home + "/.bash_history" }

// ClearHistory loses what an account's shells have written so far.
func (m *Machine) ClearHistory(account *Account, at Time) { m.historyOf(account).clearedAt = at }

// StopHistory keeps an account's shells from writing any more.
func (m *Machine) StopHistory(account *Account, at Time) { m.historyOf(account).stoppedAt = at }

func (m *Machine) historyOf(account *Account) *history {
	if m.histories[account] == nil {
		m.histories[account] = &history{stoppedAt: m.End}
	}
	return m.histories[account]
}

// HistoryHolding gives the account whose history holds a session's command in the end, or nil.
func (m *Machine) HistoryHolding(s *Session, c Command) *Account {
	if c.Forged {
		return nil
	}
	shell := s.Account
	if !c.Sudo && c.As.UID == 0 {
		shell = m.Root
	}
	// A shell writes its history when it exits.
	if h := m.historyOf(shell); s.NoHistory || s.Now <= h.clearedAt || s.Now >= h.stoppedAt {
		return nil
	}
	return shell
}

// RenderHistories writes each account's shell history.
func (m *Machine) RenderHistories() {
	type written struct {
		text       strings.Builder
		times      []Time
		begun, end Time
	}
	var owners []*Account
	histories := map[*Account]*written{}
	for _, s := range slices.SortedStableFunc(slices.Values(m.sessions), func(a, b *Session) int { return cmp.Compare(a.Now, b.Now) }) {
		for _, c := range s.Commands {
			owner := m.HistoryHolding(s, c)
			if owner == nil {
				continue
			}
			d := histories[owner]
			if d == nil {
				d = &written{begun: s.Now}
				histories[owner], owners = d, append(owners, owner)
			}
			if d.end = s.Now; m.timedHistory {
				d.text.WriteString("#" + c.At.Unix() + "\n")
				d.times = append(d.times, c.At)
			}
			d.text.WriteString(c.Typed() + "\n")
		}
	}
	for _, owner := range owners {
		d, f := histories[owner], m.files[owner.HistoryPath()]
		if f == nil {
			f = m.Create(owner.HistoryPath(), 0o600, owner, d.begun, Content{})
		}
		if f.Link == "" {
			changed := f.CTime
			f.Rewrite(d.end, Text(d.text.String()))
			f.CTime, f.Records = max(changed, d.end), &Records{f.Text, d.times}
		}
	}
}
