package sim

import "strconv"

// These answer questions about a finished history.

// Accepted gives the part of sshd's line that is this login's alone.
func (s *Session) Accepted() string {
	return "Accepted " + s.method() + " for " + s.Account.Name + " from " + s.From + " port " + strconv.Itoa(s.port)
}

// RecordsOfCommand lists the files that a command was written to.
func (m *Machine) RecordsOfCommand(s *Session, c Command) (files []string) {
	if keeper := m.HistoryHolding(s, c); keeper != nil {
		files = append(files, keeper.HistoryPath())
	}
	if c.Sudo {
		files = append(files, m.Auth.PathAt(c.At))
	}
	if m.audits(s, c) {
		files = append(files, AuditLogPath)
	}
	return files
}
